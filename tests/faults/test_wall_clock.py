"""Events count from boot, and the wall clock may be stepped while they do."""

import signal
import sys
import time

import pytest
import trio

from telemetry.collector.clock import boot_ns
from tests.export import decode
from tests.export.batches import SECOND, until
from tests.support.commands import synthetic_program

# The real collector. A signal steps the wall clock as it alone sees it.
COLLECTOR = """
import os, runpy, signal, sys, time
real, step_ns = time.time_ns, int(sys.argv.pop())

def step(*_):
    time.time_ns = lambda: real() + step_ns
    os.write(1, b"stepped\\n")

signal.signal(signal.SIGUSR1, step)
runpy.run_module("gputap", run_name="__main__")
"""

WORKLOAD = """
for line in sys.stdin:
    launch(1, line.strip().encode(), 70_000)
"""


@pytest.mark.parametrize("step_ns", [3600 * SECOND, -3600 * SECOND])
async def test_exported_times_are_unix_times_before_and_after_a_step(gputap, receiver, step_ns):
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url,
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        "OTEL_BSP_SCHEDULE_DELAY": "1000",
    }
    command = [sys.executable, "-c", COLLECTOR, "collect", str(step_ns)]
    collector = gputap.spawn(command, variables)
    workload = gputap.spawn(synthetic_program(WORKLOAD), {"GPUTAP_LEVEL": "full"})

    def spans(name):
        every = decode.spans(b"".join(receiver.accepted("traces")))
        return [span for span in every if span.name == name]

    def points_of(metric):
        metrics = decode.metrics(b"".join(receiver.accepted("metrics")))
        return [p for m in metrics if m.name == metric for p in decode.points(m)]

    def points(name):
        every = points_of("gputap.kernel.time")
        return [point for point in every if decode.attributes(point)["gputap.kernel.name"] == name]

    async def launch_and_check(name, offset_ns):
        earliest_ns = time.time_ns() + offset_ns - SECOND // 100
        print(name, file=workload.stdin, flush=True)
        await until(lambda: spans(name) and points(name))
        latest_ns = time.time_ns() + offset_ns + SECOND // 100

        (span,), point = spans(name), points(name)[-1]
        assert earliest_ns < span.start_time_unix_nano < latest_ns
        assert span.end_time_unix_nano - span.start_time_unix_nano == 70_000
        assert earliest_ns < point.time_unix_nano < latest_ns
        assert point.start_time_unix_nano < point.time_unix_nano
        assert point.as_double == 70e-6

    await launch_and_check("before", 0)
    collector.send_signal(signal.SIGUSR1)
    await trio.to_thread.run_sync(collector.stdout.readline)
    await launch_and_check("after", step_ns)

    earlier = len(points_of("process.uptime")) + 1  # One may be on its way.
    await until(lambda: len(points_of("process.uptime")) > earlier)
    assert (
        abs(points_of("process.uptime")[-1].time_unix_nano - time.time_ns() - step_ns)
        < 600 * SECOND
    )
    for root in spans("GPU summary"):
        assert 0 < root.end_time_unix_nano - root.start_time_unix_nano < 600 * SECOND


def test_a_time_that_was_too_late_is_believed_once_it_has_come(make_segment, follow):
    segment = make_segment()
    op, follower = segment.add_op(b"k"), follow(segment)
    segment.launch(op, 0, 10)
    follower.batch()
    time.sleep(1.1)  # A device's clock may be a second ahead.

    now_ns = boot_ns() - segment.started_ns
    segment.launch(op, now_ns - 10, now_ns)

    assert follower.gpu().kernels["k"].timed == 2
