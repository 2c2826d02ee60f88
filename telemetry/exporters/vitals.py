"""The collector's own metrics, as both /metrics and OTLP carry them. These names are public."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from telemetry.exporters.delivery import Delivery, SpanTotals
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.metrics.points import Point


class Vitals(Struct, frozen=True):
    """As of `time_ns`. Counters count from `started_ns`."""

    resource: dict[str, str | int]
    started_ns: int
    time_ns: int
    points: list[Point]
    # Counters that go on through restarts. They are always cumulative.
    lasting: list[Point] = []
    lasting_since_ns: int = 0


def _counter(name: str, unit: str, description: str) -> Instrument:
    return Instrument(f"gputap.collector.{name}", "counter", unit, description)


def _level(name: str, unit: str, description: str) -> Instrument:
    return Instrument(f"gputap.collector.{name}", "up-down counter", unit, description)


CPU_TIME = Instrument("process.cpu.time", "counter", "s", "CPU time used")
MEMORY_USAGE = Instrument("process.memory.usage", "up-down counter", "By", "Memory in use")
UPTIME = Instrument("process.uptime", "gauge", "s", "Time since the start")
LAG = Instrument("gputap.collector.lag", "gauge", "s", "How overdue the oldest reading is")
PROCESSES = _level("processes", "{process}", "Processes followed now")
EVENTS_LOST = _counter("events.lost", "{event}", "Events that the processes followed have lost")
BATCHES_WAITING = _level("batches.waiting", "{batch}", "Readings that wait for an exporter")
TOTALS_WAITING = _level("totals.waiting", "{process}", "Processes whose totals have yet to go out")
TOTALS_MISSED = _counter("totals.missed", "{process}", "Ended processes whose totals were given up")
FAULTS = _counter("faults", "{fault}", "Bugs in gputap that the collector has outlived")
REQUESTS = _counter("requests", "{request}", "Attempts to export over OTLP")
POINTS_EXPORTED = Instrument(
    "otel.sdk.exporter.metric_data_point.exported", "counter", "{data_point}", "Points exported"
)
LOGS_EXPORTED = Instrument(
    "otel.sdk.exporter.log.exported", "counter", "{log_record}", "Log records exported"
)
SPANS_PRODUCED = _counter("spans.produced", "{span}", "Spans made")
TRACES_PRODUCED = _counter("traces.produced", "{trace}", "Traces made")
SPANS_SENT = _counter("spans.sent", "{span}", "Spans that the backend accepted")
SPANS_LOST = _counter("spans.lost", "{span}", "Spans given up")
SPANS_WAITING = _level("spans.waiting", "{span}", "Spans that wait, in memory or in the spool")
QUEUE_USAGE = _level("queue.usage", "By", "Size of the spans that wait in memory")
SPOOL_USAGE = _level("spool.usage", "By", "Size of the spans that wait on disk")


def usage_points() -> Iterator[Point]:
    used = resource.getrusage(resource.RUSAGE_SELF)
    yield Point(CPU_TIME, {"cpu.mode": "user"}, used.ru_utime)
    yield Point(CPU_TIME, {"cpu.mode": "system"}, used.ru_stime)
    with suppress(OSError):
        resident = int(Path("/proc/self/statm").read_text().split()[1])
        yield Point(MEMORY_USAGE, {}, resident * os.sysconf("SC_PAGE_SIZE"))


def delivery_points(delivery: Delivery) -> Iterator[Point]:
    for signal, outcomes in delivery.requests.items():
        for outcome in ("accepted", "refused", "retried"):
            about = {"gputap.export.signal": signal, "gputap.export.outcome": outcome}
            yield Point(REQUESTS, about, outcomes.get(outcome, 0))
    missed = delivery.processes_missed
    yield Point(TOTALS_WAITING, {"gputap.exporter": "otlp"}, delivery.processes_pending - missed)
    yield Point(TOTALS_MISSED, {"gputap.exporter": "otlp"}, missed)
    yield Point(POINTS_EXPORTED, {}, delivery.points_sent)
    yield Point(POINTS_EXPORTED, {"error.type": "rejected"}, delivery.points_rejected)
    yield Point(LOGS_EXPORTED, {}, delivery.logs_sent)
    yield Point(LOGS_EXPORTED, {"error.type": "_OTHER"}, delivery.logs_lost)
    if delivery.spans:
        yield Point(SPANS_WAITING, {}, delivery.spans.waiting)
        yield Point(QUEUE_USAGE, {}, delivery.queue_bytes)
        yield Point(SPOOL_USAGE, {}, delivery.spool_bytes)


def span_points(spans: SpanTotals) -> Iterator[Point]:
    yield Point(SPANS_PRODUCED, {}, spans.produced)
    yield Point(TRACES_PRODUCED, {}, spans.traces)
    yield Point(SPANS_SENT, {}, spans.sent)
    for cause, count in spans.lost.items():
        yield Point(SPANS_LOST, {"gputap.loss.cause": cause}, count)
