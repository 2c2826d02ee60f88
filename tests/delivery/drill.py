"""Real workloads, a real collector that is killed again and again, and an audit of the backend."""

import os
import signal
import subprocess
from collections import Counter
from contextlib import asynccontextmanager

import trio
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from telemetry.collector.directory import segment_paths
from tests.export import decode
from tests.support.commands import synth
from tests.support.tracing import GPUTAP

# Of `gputap.events.lost`, those that never got as far as being spans.
BEFORE_SPANS = ("ring_full", "invalid", "span_buffer_full", "collector_restart")
SPANS = os.environ.get("DRILL_SPANS", "all")
LASTING = ("spans.produced", "traces.produced", "spans.sent", "spans.lost")


class Drill:
    def __init__(self, directory, endpoint, chance, *, spool, **variables):
        self.segments, self.log = directory / "segments", directory / "collector.log"
        self.segments.mkdir()
        self.chance, self.kernels, self.events = chance, 0, 0
        self.environment = os.environ | {
            "GPUTAP_DIR": str(self.segments),
            "GPUTAP_SPANS": SPANS,
            "GPUTAP_DEVICE_GAUGES": "false",
            "GPUTAP_SPOOL_DIR": str(directory / "spool") if spool else "",
            "GPUTAP_SPOOL_MIB": "1",
            "OTEL_BSP_MAX_QUEUE_SIZE": "6000",
            "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
            "OTEL_EXPORTER_OTLP_TIMEOUT": "1500",
            "OTEL_METRIC_EXPORT_INTERVAL": "1000",
            "OTEL_LOGS_EXPORTER": "none",
            **variables,
        }

    async def work(self, kernels, seconds):
        self.kernels += kernels
        self.events += kernels + 2  # Its queue is created and destroyed.
        command = synth(kernels, "--rate", round(kernels / seconds))
        await trio.run_process(command, env=self.environment)

    @asynccontextmanager
    async def collecting(self, ended_by=signal.SIGKILL, **variables):
        starts = self._starts()
        with self.log.open("a") as log:
            collector = await trio.lowlevel.open_process(
                [*GPUTAP, "collect"],
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        try:
            await until(lambda: self._starts() > starts or collector.poll() is not None)
            yield collector
            collector.send_signal(ended_by)
            status = await collector.wait()
            assert status == (-9 if ended_by == signal.SIGKILL else 0), self.log.read_text()
        finally:
            collector.kill()

    async def finish(self):
        """With the backend well, one more collector sends all that is left."""
        patient = {"GPUTAP_SHUTDOWN_TIMEOUT_S": "100", "OTEL_EXPORTER_OTLP_TIMEOUT": "60000"}
        async with self.collecting(signal.SIGTERM, **patient):
            await until(lambda: not segment_paths(self.segments))
        assert "Traceback" not in self.log.read_text()
        assert not list(self.segments.parent.glob("spool/*/*"))

    def _starts(self):
        return self.log.read_text().count("collecting from") if self.log.exists() else 0


async def until(condition):
    with trio.fail_after(90):
        while not condition():  # noqa: ASYNC110
            await trio.sleep(0.02)


def totals(bodies):
    """Of these counters, by name and cause. No series may go down, or it would count twice."""
    wanted = {f"gputap.collector.{name}": name for name in LASTING}
    wanted |= {"gputap.kernel.launches": "launches", "gputap.events.lost": "events.lost"}
    histories = {}
    for body in bodies:
        for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
            instance = decode.attributes(resource.resource).get("service.instance.id")
            for metric in (m for m in resource.scope_metrics[0].metrics if m.name in wanted):
                for point in metric.sum.data_points:
                    labels = decode.attributes(point)
                    key = (wanted[metric.name], labels.get("gputap.loss.cause"), instance)
                    history = histories.setdefault((*key, str(labels)), [])
                    history.append((point.time_unix_nano, point.as_int))
    sums = Counter()
    for (name, cause, *_), history in histories.items():
        values = [value for _, value in sorted(history)]
        assert values == sorted(values), (name, cause)
        sums[name] += values[-1]
        if cause:
            sums[name, cause] += values[-1]
    return sums


def audit(drill, metric_bodies, spans):
    """The sums of docs/reliability.md, against what the workloads did and the backend holds."""
    sums = totals(metric_bodies)
    distinct = {(span.trace_id, span.span_id): span for span in spans}
    children = [span for span in distinct.values() if span.parent_span_id]
    print(drill.events, "events;", len(spans), "spans came,", len(distinct), "distinct;", sums)
    # One that arrives twice has the same ids.
    assert len({(span.start_time_unix_nano, span.name) for span in children}) == len(children)
    assert sums["launches"] == drill.kernels
    assert sums["spans.sent"] == len(distinct)
    assert sums["spans.produced"] == len(distinct) + sums["spans.lost"]
    if SPANS == "summary":
        roots = (decode.attributes(span) for span in distinct.values() if not span.parent_span_id)
        assert sum(root.get("gputap.kernel.launches", 0) for root in roots) <= drill.kernels
        return
    never_spans = sum(sums["events.lost", cause] for cause in BEFORE_SPANS)
    assert sums["spans.produced"] - sums["traces.produced"] + never_spans == drill.events
