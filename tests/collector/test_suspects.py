"""What a queue that stands still may be stuck on."""

import pytest

from telemetry.events import A_COPY, A_FILL
from telemetry.native_hook.bindings import c
from tests.support.segment import SECOND


@pytest.mark.parametrize("depth", ["totals", "all"])
def test_the_oldest_queues_suspects_are_named_though_never_counted(make_segment, follow, depth):
    segment = make_segment()
    stuck = [segment.add_op(b"spin"), segment.add_op(b"spin", stratum=1)]
    segment.stall([segment.add_op(b"recent")], 5 * SECOND, queue=1)
    segment.stall(stuck, SECOND, queue=2)
    segment.stall([segment.add_op(b"newest")], 6 * SECOND, queue=3)

    gpu = follow(segment, depth).gpu()

    assert (gpu.oldest_suspects, gpu.oldest_is_certain, gpu.kernels) == (("spin",), True, {})
    assert gpu.oldest_age_ns >= 9 * SECOND


def test_an_older_launch_does_not_borrow_another_queues_suspects(make_segment, follow):
    segment = make_segment()
    segment.stall([segment.add_op(b"k", launches=2)], 5 * SECOND, queue=1)
    segment.stall([], SECOND, queue=2)

    gpu = follow(segment).gpu()

    assert (gpu.oldest_suspects, gpu.oldest_suspects_complete) == ((), False)


def test_work_that_is_no_kernel_has_a_word(make_segment, follow):
    segment = make_segment()
    copy = segment.add_op(b"", c.GT_OP_COPY, direction=c.GT_HOST_TO_DEVICE)
    segment.stall([copy, segment.add_op(b"", c.GT_OP_FILL), segment.add_op(b"1f", c.GT_OP_GRAPH)])

    gpu = follow(segment).gpu()

    assert gpu.oldest_suspects == (A_COPY, A_FILL, "graph 1f")
    assert (gpu.oldest_suspects_complete, gpu.oldest_is_certain) == (True, False)


def test_a_stuck_fill_is_not_busy_time(make_segment, follow):
    segment = make_segment()
    segment.stall([segment.add_op(b"", c.GT_OP_FILL, launches=1)])

    assert follow(segment).gpu().busy_ns == 0


@pytest.mark.parametrize(
    ("suspects", "count"), [([0] * 7, 8), ([0] * 7, 2**32 - 1), ([0, 2**32 - 1], 2), ([0, 1], 2)]
)
def test_suspects_that_cannot_all_be_named_are_not_complete(make_segment, follow, suspects, count):
    segment = make_segment()
    segment.add_op(b"k")
    segment.add_op(b"of a later hook", 99)
    segment.stall(suspects, count=count)

    gpu = follow(segment).gpu()

    assert (gpu.oldest_suspects, gpu.oldest_suspects_complete) == (("k",), False)


@pytest.mark.parametrize("field", ["id", "oldest_ns", "suspect_count"])
def test_suspects_go_when_their_queue_moves_or_ends(make_segment, follow, field):
    segment = make_segment()
    segment.stall([segment.add_op(b"k", launches=1)])
    follower = follow(segment)
    assert follower.gpu().oldest_suspects == ("k",)

    setattr(segment.queues[1], field, 0)
    assert follower.gpu().oldest_suspects == ()


def test_a_dead_processs_suspects_stop_ageing_at_its_last_heartbeat(make_segment, follow):
    segment = make_segment()
    segment.stall([segment.add_op(b"k", launches=1)], SECOND)
    segment.header.heartbeat_ns = segment.started_ns + 4 * SECOND
    segment.die()

    gpu = follow(segment).gpu()

    assert (gpu.oldest_suspects, gpu.oldest_age_ns) == (("k",), 3 * SECOND)
