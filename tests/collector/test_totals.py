"""From records and counters to a batch."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from telemetry.collector import clock
from telemetry.collector.busy_time import BusyTime
from telemetry.events import Work
from telemetry.exporters.notices import ProcessNotices
from telemetry.native_hook.bindings import c
from tests.support.segment import SECOND


def test_busy_time_counts_overlaps_once_and_leaves_copies_out(make_segment, follow):
    segment = make_segment()
    kernel, graph = segment.add_op(b"k"), segment.add_op(b"g", c.GT_OP_GRAPH)
    copy = segment.add_op(b"", c.GT_OP_COPY, direction=c.GT_DEVICE_TO_HOST, bytes=64)
    segment.launch(kernel, 100, 300)
    segment.launch(graph, 200, 500, lane=1)
    segment.launch(copy, 1000, 2000)

    gpu = follow(segment).gpu()

    assert (gpu.id, gpu.busy_ns, gpu.busy_estimated) == ("GPU-a", 400, False)
    assert gpu.kernels == {"k": Work(launches=1, timed=1, time_ns=200)}
    assert gpu.graphs == {"g": Work(launches=1, timed=1, time_ns=300)}
    assert gpu.copies == {"device_to_host": Work(launches=1, bytes=64, timed=1, time_ns=1000)}


def test_each_duration_falls_in_the_bucket_that_its_bound_closes(make_segment, follow):
    segment = make_segment()
    op, follower = segment.add_op(b"k", launches=1), follow(segment)
    bounds = follower.gpu().kernel_duration.bounds_ns
    durations = [0, *bounds, *(bound + 1 for bound in bounds)]
    for duration in durations:
        segment.launch(op, -1000, duration - 1000, weight=3, dispatch_ns=-3000)

    gpu = follower.gpu()

    assert gpu.kernel_duration.counts == (*[6] * len(bounds), 3)
    assert gpu.kernel_duration.sum_ns == 3 * sum(durations)
    assert gpu.queue_delay.counts[1] == sum(gpu.queue_delay.counts) == 3 * len(durations)


def test_a_kernel_that_was_never_timed_has_no_time_rather_than_zero(make_segment, follow):
    segment = make_segment()
    segment.add_op(b"k", launches=5)

    gpu = follow(segment).gpu()

    assert gpu.kernels == {"k": Work(launches=5, time_ns=None)}
    assert gpu.busy_ns is None


def test_untimed_launches_are_estimated_by_weight_and_never_revised(make_segment, follow):
    segment = make_segment()
    op, follower = segment.add_op(b"k"), follow(segment)
    segment.launch(op, 0, 9000)  # A slow first launch, which stands for no other.
    segment.launch(op, 10_000, 10_100, weight=10)
    assert follower.gpu().kernels["k"] == Work(11, timed=2, estimated=9, time_ns=9000 + 1000)

    segment.launch(op, 20_000, 20_010, weight=10)
    segment.ops[op].launches += 5
    gpu = follower.gpu()

    assert gpu.kernels["k"] == Work(26, timed=3, estimated=23, time_ns=10_000 + 150)
    assert (gpu.busy_ns, gpu.busy_estimated) == (10_150, True)


def test_a_launch_still_running_is_not_estimated_and_is_lost_only_at_death(make_segment, follow):
    segment = make_segment()
    op, follower = segment.add_op(b"k", launches=1, promised=1), follow(segment)
    segment.launch(op, 0, 100)
    segment.header.queue_count = 2
    segment.queues[1] = {"id": 1, "device": 1, "submitted": 2, "oldest_ns": segment.started_ns}

    running = follower.batch()
    segment.die()
    dead = follower.batch()

    assert running.devices[0].kernels["k"] == Work(launches=2, timed=1, time_ns=100)
    assert running.devices[0].oldest_age_ns > 10 * SECOND
    assert (running.ended, running.lost) == (False, {})
    assert (dead.ended, dead.lost) == (True, {"unfinished": 1})


def test_kernels_inside_a_graph_are_counted_but_not_timed_twice(make_segment, follow):
    segment = make_segment()
    segment.add_op(b"k", flags=c.GT_OP_IN_GRAPH, launches=1000)
    segment.launch(segment.add_op(b"k"), 0, 50)

    assert follow(segment).gpu().kernels == {"k": Work(1001, timed=1, in_graphs=1000, time_ns=50)}


intervals = st.tuples(*[st.integers(0, 1000)] * 2, *[st.integers(0, 5000)] * 3)


@given(st.lists(intervals, max_size=30))
def test_busy_time_never_goes_down_or_exceeds_wall_time(steps):
    busy, measured, traced = BusyTime(), 0, 0
    for more_measured, more_traced, estimated, pending, running in steps:
        before, measured, traced = busy.total_ns, measured + more_measured, traced + more_traced
        busy.update(
            measured_ns=measured,
            traced_ns=traced,
            newly_estimated_ns=estimated,
            pending_ns=pending,
            running_ns=running,
        )
        assert max(before, min(measured, traced)) <= busy.total_ns <= traced


@pytest.mark.parametrize(("pending_ns", "expected"), [(250, 250), (0, 100)])
def test_an_estimate_fills_earlier_time_only_if_its_work_was_queued_then(pending_ns, expected):
    busy = BusyTime()
    for traced_ns in (100, 200, 300):
        busy.update(measured_ns=0, traced_ns=traced_ns, pending_ns=pending_ns)
    busy.update(measured_ns=0, traced_ns=400, newly_estimated_ns=250)
    assert busy.total_ns == expected


def test_queued_launches_get_a_time_only_as_they_are_known_to_end(make_segment, follow):
    segment = make_segment()
    follower = follow(segment)
    segment.launch(segment.add_op(b"k", launches=999), 0, 100)
    segment.header.queue_count = 2
    segment.queues[1] = {"id": 1, "device": 1, "submitted": 1000, "finished": 1}
    assert follower.gpu().kernels["k"] == Work(1000, timed=1, time_ns=100)

    segment.queues[1].finished = 40
    segment.die()
    gpu = follower.gpu()

    assert gpu.kernels["k"] == Work(1000, timed=1, estimated=39, time_ns=4000)
    assert gpu.busy_ns == 4000


def test_a_long_kernel_counts_as_busy_while_it_runs_and_only_once(make_segment, follow):
    segment = make_segment()
    op, follower = segment.add_op(b"k", launches=1, promised=1), follow(segment)
    segment.header.queue_count = 2
    segment.queues[1] = {"id": 1, "device": 1, "oldest_ns": segment.started_ns + 2 * SECOND}
    running = follower.gpu()

    segment.queues[1].oldest_ns = segment.ops[op].launches = segment.ops[op].promised = 0
    segment.launch(op, 2 * SECOND, 10 * SECOND)
    ended = follower.gpu()

    assert (running.busy_ns, running.busy_estimated) == (pytest.approx(7.9e9, rel=0.01), True)
    assert (ended.busy_ns, ended.busy_estimated) == (8 * SECOND, False)


def test_the_slowest_launches_leave_room_for_other_kernels(make_segment, follow):
    segment = make_segment(lane_records=256)
    slow, quick = segment.add_op(b"slow"), segment.add_op(b"quick")
    for n in range(100):
        segment.launch(slow, 0, 1000 + n * 37 % 100)
    segment.launch(quick, 0, 5)

    events = follow(segment, "slowest").batch().events

    assert sorted(e.end_ns - e.begin_ns for e in events) == [5, 1096, 1097, 1098, 1099]


def test_a_second_collector_has_the_counts_and_repeats_no_time(make_segment, follow):
    segment = make_segment()
    op = segment.add_op(b"k")
    segment.launch(op, 0, 100, weight=50)
    follow(segment).batch()
    segment.launch(op, 200, 230)
    segment.die()

    batch = follow(segment).batch()

    assert batch.devices[0].kernels["k"] == Work(launches=51, timed=1, time_ns=30)
    assert batch.lost == {}


def test_times_are_unix_times_and_follow_a_step_of_the_wall_clock(
    make_segment, follow, monkeypatch
):
    segment = make_segment()
    op, follower = segment.add_op(b"k"), follow(segment)
    segment.launch(op, SECOND, SECOND + 70)
    (before,) = follower.batch().events
    assert before.begin_ns == pytest.approx(time.time_ns() - 9 * SECOND, abs=SECOND)

    real = time.time_ns
    monkeypatch.setattr(clock.time, "time_ns", lambda: real() - 3600 * SECOND)
    segment.launch(op, SECOND, SECOND + 70)
    batch = follower.batch()

    (after,) = batch.events
    assert after.begin_ns == pytest.approx(before.begin_ns - 3600 * SECOND, abs=10**6)
    assert after.end_ns - after.begin_ns == 70
    assert batch.time_ns >= batch.process.started_ns


@pytest.mark.parametrize("step_s", [3600, -5, -3600])
def test_the_end_is_logged_by_the_wall_clock_as_it_is_then(
    make_segment, follow, monkeypatch, step_s
):
    segment = make_segment()
    follower, real = follow(segment), time.time_ns
    follower.batch()
    monkeypatch.setattr(clock.time, "time_ns", lambda: real() + step_s * SECOND)
    earliest_ns = time.time_ns()
    segment.header.heartbeat_ns = clock.boot_ns()
    segment.die()

    *_, end = ProcessNotices().add(follower.batch())

    assert earliest_ns - 10**6 <= end.time_ns <= time.time_ns() + 10**6


def test_fills_add_up_and_stay_out_of_busy_time_and_the_kernels_histograms(make_segment, follow):
    segment = make_segment()
    segment.launch(segment.add_op(b"k"), 0, 100)
    segment.launch(segment.add_op(b"", c.GT_OP_FILL, bytes=64), 200, 700, weight=2, dispatch_ns=1)
    segment.add_op(b"", c.GT_OP_FILL, stratum=3, launches=4, bytes=1000)

    batch = follow(segment, "slowest").batch()

    (gpu,) = batch.devices
    assert gpu.fills == Work(6, bytes=1064, timed=1, estimated=1, time_ns=1000)
    assert (gpu.busy_ns, gpu.busy_estimated, gpu.bytes_inexact) == (100, False, False)
    assert (sum(gpu.kernel_duration.counts), sum(gpu.queue_delay.counts)) == (1, 0)
    assert [(e.kind, e.name) for e in batch.events] == [("kernel", "k"), ("fill", "fill")]


@pytest.mark.parametrize("kind", [c.GT_OP_GRAPH, c.GT_OP_COPY, c.GT_OP_FILL])
def test_inexact_means_nodes_for_a_graph_and_bytes_for_the_rest(make_segment, follow, kind):
    segment = make_segment()
    segment.add_op(b"", kind, flags=c.GT_OP_INEXACT, direction=c.GT_HOST_TO_DEVICE, launches=1)

    gpu = follow(segment).gpu()

    is_graph = kind == c.GT_OP_GRAPH
    assert (gpu.graph_nodes_inexact, gpu.bytes_inexact) == (is_graph, not is_graph)
    assert gpu.fills.time_ns is None


def test_a_device_that_was_only_waited_for_is_reported(make_segment, follow):
    segment = make_segment()
    follower = follow(segment)
    assert follower.batch().devices == []

    segment.devices[1].waits, segment.devices[1].wait_ns = 2, 700
    assert follower.gpu().wait_ns == 700


def test_notes_are_printable_and_follow_the_hook(make_segment, follow):
    segment = make_segment()
    follower, notes = follow(segment), segment.header.notes
    notes[c.GT_NOTE_KERNELS] = 2**63 + 5
    notes[c.GT_NOTE_COUNTERS] = segment.string(b"no \x1b[2J\xff")
    notes[c.GT_NOTE_MEMORY] = segment.string(b"x" * 60_000)
    odd, long = follower.batch().notes
    assert odd == r"no \x1b[2J\xff"
    assert len(long.encode()) <= 2048

    notes[c.GT_NOTE_COUNTERS] = notes[c.GT_NOTE_MEMORY] = 0
    assert follower.batch().notes == ()


def memory_call(segment, record_type, **detail):
    now_ns = segment.started_ns
    segment.write(type=record_type, device=1, begin_ns=now_ns, end_ns=now_ns, memory=detail)


def test_access_and_mapping_are_events_and_not_allocations(make_segment, follow):
    segment = make_segment()
    memory_call(segment, c.GT_RECORD_ACCESS, flags=c.GT_MEMORY_READ_ONLY | c.GT_MEMORY_NO_ACCESS)
    memory_call(segment, c.GT_RECORD_MAP, flags=c.GT_MEMORY_GROUP_SEGMENT, outcome=c.GT_FAILED)
    memory_call(segment, c.GT_RECORD_UNMAP)
    memory_call(segment, c.GT_RECORD_MAP, kind=200)
    memory_call(segment, c.GT_RECORD_ACCESS, outcome=9)

    batch = follow(segment).batch()

    assert [(event.action, event.properties, event.error) for event in batch.events] == [
        ("access", ("read_only", "no_access"), None),
        ("map", ("group_segment",), "_OTHER"),
        ("unmap", (), None),
    ]
    assert (batch.devices, batch.lost) == ([], {"invalid": 2})


def test_other_failed_calls_are_kept_but_leave_room_for_failed_allocations(make_segment, follow):
    segment = make_segment(lane_records=128)
    memory_call(segment, c.GT_RECORD_MAP)
    for _ in range(100):
        memory_call(segment, c.GT_RECORD_ACCESS, outcome=c.GT_FAILED)
    memory_call(segment, c.GT_RECORD_ALLOC, outcome=c.GT_OUT_OF_MEMORY)

    events = follow(segment, "slowest").batch().events

    assert {event.action for event in events} == {"access", "alloc"}
