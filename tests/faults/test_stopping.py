"""The collector is told to stop, as when its pod ends."""

import signal

import pytest
import trio

from telemetry.collector.directory import segment_paths
from tests.export import decode
from tests.export.batches import until
from tests.export.receiver import HANG, Reply
from tests.support.commands import synthetic_program

WORKLOAD = synthetic_program("for line in sys.stdin: launch(int(line)); print()")


def start(gputap, receiver, **variables):
    """A collector that exports only when a process comes or goes, and one such process."""
    variables |= {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "GPUTAP_SPANS": "all"}
    return gputap.collector(env=variables), gputap.spawn(WORKLOAD, {"GPUTAP_LEVEL": "full"})


def launch(workload, count):
    print(count, file=workload.stdin, flush=True)
    workload.stdout.readline()


async def test_work_just_before_the_stop_is_delivered(gputap, receiver):
    collector, workload = start(gputap, receiver)
    launch(workload, 1)
    await until(lambda: receiver.accepted("traces"))

    collector.send_signal(signal.SIGSTOP)  # So that no batch comes between this and the stop.
    launch(workload, 20)
    gputap.finish(workload)
    collector.terminate()
    collector.send_signal(signal.SIGCONT)

    assert (await trio.to_thread.run_sync(gputap.finish, collector)).returncode == 0
    metrics, traces = (b"".join(receiver.accepted(each)) for each in ("metrics", "traces"))
    assert decode.counts(metrics, "gputap.kernel.launches", "gputap.kernel.name") == {"k": 21}
    assert sum(span.name == "k" for span in decode.spans(traces)) == 21


@pytest.mark.parametrize("reply", [HANG, Reply(503, headers={"Retry-After": "600"})])
async def test_with_a_silent_backend_it_exits_and_says_what_is_left(gputap, receiver, reply):
    receiver.default = {"metrics": reply, "traces": reply}
    patience = {"GPUTAP_SHUTDOWN_TIMEOUT_S": "0.5", "OTEL_EXPORTER_OTLP_TIMEOUT": "0"}
    collector, workload = start(gputap, receiver, **patience)
    gputap.finish(workload, "5")
    await until(lambda: {each.signal for each in receiver.requests} == {"metrics", "traces"})

    collector.terminate()

    result = await trio.to_thread.run_sync(gputap.finish, collector)
    last_line = result.stderr.splitlines()[-1]
    assert (result.returncode, len(segment_paths(gputap.directory))) == (0, 1)
    assert "sent 0 metric points and 0 spans" in last_line
    assert "not delivered: " in last_line
    assert "the latest totals of 1 process" in last_line
