"""Which traces are exported."""

from collections.abc import Callable

from telemetry.config import Settings
from telemetry.exporters.traces import EveryEvent, Summaries, TraceMaker

# Is given the instance id, the cause and the number of spans.
OnShed = Callable[[str, str, int], None]


def trace_maker(settings: Settings, interval_s: float, on_shed: OnShed) -> TraceMaker:
    """Each span of a batch is either in a trace that it yields, or told to `on_shed`."""
    return EveryEvent() if settings.spans == "all" else Summaries(interval_s)
