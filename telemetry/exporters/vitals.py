"""The collector's own metrics, as both /metrics and OTLP carry them."""

from msgspec import Struct

from telemetry.exporters.points import Point


class Vitals(Struct, frozen=True):
    """As of `time_ns`. Counters count from `started_ns`."""

    resource: dict[str, str | int]
    started_ns: int
    time_ns: int
    points: list[Point]
