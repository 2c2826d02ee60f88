"""The settings, once every source has been read and merged."""

from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from telemetry.events import Level

DEFAULT_DIR = "/dev/shm/gputap"
DEFAULT_TIMEOUT_S = 10.0

SpanMode = Literal["off", "summary", "all"]
Compression = Literal["gzip", "none"]
Protocol = Literal["http/protobuf", "http/json", "grpc"]
Temporality = Literal["cumulative", "delta"]
HistogramKind = Literal["explicit", "exponential"]
Profile = Literal["default", "fleet"]


class Target(Struct, frozen=True):
    """Where and how one OTLP signal is sent."""

    # The whole URL; for gRPC, http(s)://host:port. It may hold credentials, so show `origin`.
    endpoint: str
    interval_s: float
    headers: dict[str, str] = {}
    compression: Compression = "gzip"
    timeout_s: float = DEFAULT_TIMEOUT_S
    certificate: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None
    protocol: Protocol = "http/protobuf"
    implied: bool = False  # Logs go here only because all else does; it may not take them.

    @property
    def origin(self) -> str:
        url = urlsplit(self.endpoint)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"

    def __repr__(self) -> str:
        return f"<Target {self.origin}>"


class Limits(Struct, frozen=True):
    """What the OTEL_* variables ask of spans, or of log records. None where they are silent."""

    attribute_length: int | None = None  # Characters in a value.
    attribute_count: int | None = None
    sample_ratio: float | None = None  # The share of traces to keep.
    queue_size: int | None = None  # Spans or records that may wait in memory.
    batch_size: int | None = None  # Spans or records in a request.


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
    idle_after_s: float = 600.0
    slow_after_s: float = 30.0
    device_gauges: bool = True
    spans: SpanMode = "summary"
    shutdown_timeout_s: float = 5.0
    stuck_after_s: float = 60.0
    metrics: Target | None = None
    traces: Target | None = None
    logs: Target | None = None
    temporality: Temporality = "cumulative"
    histograms: HistogramKind = "explicit"
    exemplars: bool = True
    span_limits: Limits = Limits()
    log_limits: Limits = Limits()

    listen: tuple[str, int] | None = None  # Port 0 asks for any free one.
    profile: Profile = "default"
    max_series: int = 20_000  # This and the next are for the whole collector.
    max_spans_per_s: float | None = None
    spool_dir: str | None = None
    spool_mib: int = 256
    dump_dir: str | None = None

    @property
    def exports_metrics(self) -> bool:
        return self.metrics is not None

    @property
    def exports_spans(self) -> bool:
        return self.traces is not None and self.spans != "off"
