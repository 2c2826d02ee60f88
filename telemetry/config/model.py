"""The settings, once every source has been read and merged."""

from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from telemetry.events import Level

DEFAULT_DIR = "/dev/shm/gputap"

SpanMode = Literal["off", "summary", "all"]
Compression = Literal["gzip", "none"]


class Target(Struct, frozen=True):
    """Where and how one OTLP signal is sent."""

    endpoint: str  # The whole URL. It may hold credentials, so show `origin` instead.
    interval_s: float
    headers: dict[str, str] = {}
    compression: Compression = "gzip"
    timeout_s: float = 10.0
    certificate: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None

    @property
    def origin(self) -> str:
        url = urlsplit(self.endpoint)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"

    def __repr__(self) -> str:
        return f"<Target {self.origin}>"


class Settings(Struct, frozen=True):
    # The hooks read these seven from GPUTAP_* variables; None leaves the choice to them.
    dir: str | None = None
    level: Level | None = None
    overhead_budget: float | None = None
    segment_mib: int | None = None
    enabled: bool | None = None
    cupti: bool | None = None
    counters: tuple[str, ...] = ()

    max_level: Level | None = None
    collectives: tuple[str, ...] = ()  # Patterns of kernel names, beyond the built-in ones.
    device_gauges: bool = True
    spans: SpanMode = "summary"
    shutdown_timeout_s: float = 5.0
    metrics: Target | None = None
    traces: Target | None = None

    @property
    def exports_metrics(self) -> bool:
        return self.metrics is not None

    @property
    def exports_spans(self) -> bool:
        return self.traces is not None and self.spans != "off"
