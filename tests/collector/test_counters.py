"""Hardware counters, from their table to a batch."""

import pytest

from telemetry.collector.counter_totals import MAX_COUNTER_NAMES
from telemetry.events import Counter
from telemetry.native_hook.bindings import c


def test_ops_that_share_a_name_add_up_and_earlier_batches_stay_as_they_were(make_segment, follow):
    segment = make_segment()
    small, large = segment.add_op(b"k", launches=9), segment.add_op(b"k", launches=9, stratum=1)
    waves = segment.add_counter(small, b"WAVES", 2, 10)
    segment.add_counter(large, b"WAVES", 3, 900)
    segment.add_counter(large, b"\x1bHITS", 3, 0)
    segment.add_counter(large, b"UNREAD", 0, 0)
    follower = follow(segment)
    first = follower.gpu()

    waves.sequence, waves.sum = 6, 15

    assert follower.gpu().counters["k"]["WAVES"] == Counter(6, 915)
    assert first.counters == {"k": {"WAVES": Counter(5, 910), r"\x1bHITS": Counter(3, 0)}}


def test_a_counter_may_come_before_its_kernels_first_count(make_segment, follow):
    segment = make_segment()
    segment.add_counter(segment.add_op(b"k"), b"WAVES", 1, 4)

    gpu = follow(segment, "totals").gpu()

    assert (gpu.kernels, gpu.counters) == ({}, {"k": {"WAVES": Counter(1, 4)}})


@pytest.mark.parametrize(("sequence", "total"), [(5, 99), (2, 99), (4, 99), (6, 9)])
def test_a_pair_that_is_torn_or_goes_down_is_not_taken(make_segment, follow, sequence, total):
    segment = make_segment()
    waves = segment.add_counter(segment.add_op(b"k", launches=9), b"WAVES", 2, 10)
    follower = follow(segment)
    follower.batch()

    waves.sequence, waves.sum = sequence, total
    assert follower.gpu().counters["k"]["WAVES"] == Counter(2, 10)

    waves.sequence, waves.sum, waves.op = 8, 100, 2**31
    assert follower.gpu().counters["k"]["WAVES"] == Counter(4, 100)


def test_counters_that_make_no_sense_are_counted_as_lost_once(make_segment, follow):
    segment = make_segment()
    kernel = segment.add_op(b"k", launches=1)
    for op in (segment.add_op(b"", c.GT_OP_FILL), segment.add_op(b"later", 99), 2**32 - 1):
        segment.add_counter(op, b"WAVES", 1, 1)
    segment.add_counter(kernel, b"", 5, 1).name = 2**63 + 1
    segment.header.lost[c.GT_LOSS_COUNTERS] = 2
    segment.header.counter_count = 2**32 - 1
    follower = follow(segment)
    follower.batch()

    batch = follower.batch()

    assert (batch.devices[0].counters, batch.lost) == ({}, {"invalid": 3, "counters": 7})


def test_the_names_of_counters_are_bounded(make_segment, follow):
    segment = make_segment()
    op = segment.add_op(b"k", launches=2)
    for number in range(MAX_COUNTER_NAMES + 3):
        segment.add_counter(op, b"C%d" % number, 2, 1)

    batch = follow(segment).batch()

    assert len(batch.devices[0].counters["k"]) == MAX_COUNTER_NAMES
    assert batch.lost == {"counters": 6}
