"""The collector is told to stop, as when its pod ends."""

import pytest
import trio

from telemetry.collector.directory import segment_paths
from telemetry.collector.station import take_station
from telemetry.config import load_settings
from telemetry.service import Service
from tests.export import decode
from tests.export.batches import until
from tests.export.receiver import HANG, Reply
from tests.support.commands import synthetic_program

WORKLOAD = synthetic_program("for line in sys.stdin: launch(int(line))")


def start_workload(gputap, launches):
    workload = gputap.spawn(WORKLOAD, {"GPUTAP_LEVEL": "full"})
    print(launches, file=workload.stdin, flush=True)
    return workload


def exporting_to(receiver):
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "GPUTAP_SPANS": "all"}


async def test_work_just_before_the_stop_is_delivered(gputap, receiver):
    workload = start_workload(gputap, 1)
    service = Service(gputap.directory, load_settings({}, exporting_to(receiver)), [])
    with take_station(gputap.directory) as listener:
        async with trio.open_nursery() as nursery:
            await nursery.start(service.run, listener)
            await until(lambda: receiver.accepted("traces"))
            # Nothing is awaited, so no batch can come between these two.
            gputap.finish(workload, "20")
            service.collector.stop()

    metrics, traces = (b"".join(receiver.accepted(each)) for each in ("metrics", "traces"))
    assert decode.counts(metrics, "gputap.kernel.launches", "gputap.kernel.name") == {"k": 21}
    assert sum(span.name == "k" for span in decode.spans(traces)) == 21


@pytest.mark.parametrize("reply", [HANG, Reply(503, headers={"Retry-After": "600"})])
async def test_with_a_silent_backend_it_exits_and_says_what_is_left(gputap, receiver, reply):
    receiver.default = {"metrics": reply, "traces": reply}
    patience = {"GPUTAP_SHUTDOWN_TIMEOUT_S": "0.5", "OTEL_EXPORTER_OTLP_TIMEOUT": "0"}
    collector = gputap.collector(env=exporting_to(receiver) | patience)
    gputap.finish(start_workload(gputap, 5))
    await until(lambda: {each.signal for each in receiver.requests} == {"metrics", "traces"})

    collector.terminate()

    result = await trio.to_thread.run_sync(gputap.finish, collector)
    last_line = result.stderr.splitlines()[-1]
    assert (result.returncode, len(segment_paths(gputap.directory))) == (0, 1)
    assert "sent 0 metric points and 0 spans" in last_line
    assert "not delivered: " in last_line
    assert "the latest totals of 1 process" in last_line
