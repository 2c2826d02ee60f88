"""What the chart tells the webhook, and why a pod may be left alone."""

from typing import Any

from msgspec import Struct

from telemetry.errors import GputapError
from telemetry.inject.kubernetes.selection import Policy

# Kubernetes objects that we change stay as they came, so that no unknown field is lost.
Json = dict[str, Any]


class Setup(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The chart's `gputap.injectorSetup` template writes it as JSON."""

    policy: Policy
    image: str
    pull_policy: str
    pull_secrets: list[str]
    architectures: list[str]
    share: dict[str, str]
    use_quota: bool
    segments_mib: int
    scraped: bool
    resource_attributes: str
    env: list[Json]
    volumes: list[Json]
    mounts: list[Json]
    switch_interval_s: float
    switch_urls: list[str] = []  # The injector fills these in.


class UntraceableError(GputapError):
    """Tracing this pod might keep it from starting, or change how it runs."""
