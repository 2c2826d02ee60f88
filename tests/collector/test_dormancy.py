"""Fewer batches for a process that does nothing, and none late once it does something."""

import pytest
import trio

from telemetry.collector.clock import boot_ns
from telemetry.collector.dormancy import Dormancy
from telemetry.collector.segment_file import SegmentFile
from telemetry.native_hook.bindings import c
from tests.support.segment import SECOND

CHANGES = {
    "nothing": lambda segment: None,
    "an untimed launch": lambda segment: setattr(segment.ops[0], "launches", 2),
    "a record": lambda segment: segment.write(type=c.GT_RECORD_QUEUE_CREATE),
    "a new op": lambda segment: segment.add_op(b"new"),
    "memory": lambda segment: setattr(segment.devices[1].memory[1], "live_bytes", 8),
    "the level": lambda segment: setattr(segment.header, "level", c.GT_LEVEL_OFF),
    "a standstill": lambda segment: segment.stall([]),
    "silence": lambda segment: setattr(segment.header, "heartbeat_ns", boot_ns() - SECOND),
    "death": lambda segment: segment.die(),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_a_change_ends_a_doze_at_the_next_beat(make_segment, autojump_clock, change):
    segment = make_segment()
    segment.add_op(b"k", launches=1)
    segment.header.queue_count = 2
    file, dormancy = SegmentFile(segment.path, "slowest"), Dormancy()
    file.reader.read()
    segment.header.heartbeat_ns = boot_ns() + 100 * SECOND  # However slow this test is.
    async with trio.open_nursery() as nursery:
        nursery.start_soon(dormancy.watch)
        CHANGES[change](segment)
        file.reader.drain()
        await dormancy.doze(file, trio.Event())
        nursery.cancel_scope.cancel()
    file.close()

    assert trio.current_time() == (5 if change == "nothing" else 1)


def test_a_process_is_dormant_after_ten_seconds_with_nothing_launched_or_waiting(
    make_segment, follow, monkeypatch
):
    segment = make_segment()
    segment.add_op(b"k", launches=1)
    follower = follow(segment)
    assert not follower.batch().is_dormant

    monkeypatch.setattr(
        "telemetry.collector.process_totals.boot_ns", lambda: boot_ns() + 10 * SECOND
    )
    assert follower.batch().is_dormant
    segment.stall([0])
    assert not follower.batch().is_dormant
