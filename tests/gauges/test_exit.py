"""At the exit, gauges must take no time from the user, or from a process's totals."""

import pytest
import trio

from telemetry.device_gauges import GpuGauges, HostGauges
from tests.export.batches import START_NS, batch, busy_device, exporting, until
from tests.export.receiver import HANG, Reply

GAUGES = HostGauges("NVIDIA", {}, START_NS, START_NS, [GpuGauges("a", "NVIDIA", "", {"power": 9})])


@pytest.mark.parametrize(
    "reply", [HANG, Reply(503, headers={"retry-after": "600"})], ids=["no answer", "later"]
)
async def test_gauges_that_the_backend_does_not_take_are_dropped(receiver, reply):
    receiver.script = [reply]
    patient = {"GPUTAP_SHUTDOWN_TIMEOUT_S": "300", "OTEL_EXPORTER_OTLP_TIMEOUT": "300000"}
    with trio.fail_after(20):
        async with exporting(receiver.url, **patient) as export:
            await export.send(GAUGES)
            await until(lambda: receiver.requests)
            await export.send(batch(busy_device(), ended=True))

    assert export.safe == ["p"]
