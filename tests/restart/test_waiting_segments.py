"""Ended processes' segments, while the backend does not take their totals."""

import tempfile
from pathlib import Path

import pytest

from telemetry.collector.directory import segment_paths
from tests.export.batches import until
from tests.export.books import Books
from tests.export.receiver import Receiver, Reply
from tests.support.commands import Commands, synth


@pytest.fixture
def gputap(cleanup):
    """On tmpfs, where reading a hole would fill it."""
    return Commands(
        Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))), cleanup
    )


async def test_they_give_back_their_room_and_a_later_collector_has_their_totals(gputap, nursery):
    backend = Receiver()
    backend.default["metrics"] = Reply(404)
    await nursery.start(backend.serve)
    exporting = {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{backend.url}/v1/metrics"}
    gputap.finish(gputap.spawn(synth(20_000, "--names", 300)))
    (segment,) = segment_paths(gputap.directory)

    for _ in range(2):
        backend.requests.clear()
        collector = gputap.collector(env=exporting)
        await until(lambda: any(b"gputap.kernel.time" in each.body for each in backend.requests))
        await until(lambda: segment.stat().st_blocks * 512 < 200_000)
        collector.kill()
        assert "checkpoint" not in gputap.finish(collector).stderr

    backend.default["metrics"] = Reply()
    gputap.collector(env=exporting)
    await until(lambda: not segment.exists())
    books = Books(backend.accepted("metrics"))
    assert books.total("gputap.kernel.launches") == books.total("gputap.kernel.duration") == 20_000
    assert books.total("gputap.events.lost") == 0
