"""What is kept of a large recording is bounded, and still true."""

from msgspec.structs import replace

from telemetry.events import Memory, MemoryCall
from telemetry.exporters.report.memory import MemoryHistory
from telemetry.exporters.report.timeline import MOST_TRACKS, Timeline
from tests.export.batches import GPU, SECOND
from tests.report.jobs import MS, kernel, process


def track_of(batches, *most):
    timeline = Timeline(*most)
    for batch in batches:
        timeline.add(batch)
    (track,) = timeline.tracks.values()
    return track


def test_thinning_accounts_for_every_launch_and_spares_a_quiet_lane():
    def second(s):
        busy = [kernel("k", (s * 1000 + n) * MS, 1000 + s + n) for n in range(1000)]
        return [*busy, kernel("rare", s * SECOND, MS, queue=2)]

    busy, quiet = track_of(process(map(second, range(40))), 3000).lanes.values()
    _, durations, *_ = busy.columns(0)
    folds = busy.folds.values()

    assert (quiet.kept, quiet.folds) == (40, {})
    assert 1000 < busy.cost <= 3000
    assert busy.kept + sum(fold.launches for fold in folds) == 40_000
    assert sum(durations) + sum(fold.time for fold in folds) == 40_000 * (1000 + 19.5 + 499.5)
    assert max(*durations, *(fold.longest for fold in folds)) == 1000 + 39 + 999


def test_a_burst_at_one_instant_is_bounded_too():
    (lane,) = track_of(process([[kernel("k", 0, 1)] * 5000]), 100).lanes.values()

    assert (lane.kept, [fold.launches for fold in lane.folds.values()]) == (0, [5000])


def test_a_long_run_keeps_few_steps_and_all_its_busy_time():
    steps = track_of(
        process([kernel("k", s * SECOND, 300 * MS)] for s in range(3000))
    ).activity.steps

    assert len(steps) <= 1024
    assert {step.busy / step.traced for step in steps if step.traced} == {0.3}
    assert sum(step.traced for step in steps) == 3000 * SECOND


def test_a_time_that_was_read_late_counts_when_it_ran():
    late = [kernel("k", n * 100 * MS, 50 * MS) for n in range(14)]

    first, second, _ = track_of(process([[], late])).activity.steps

    assert (first.busy, second.busy) == (500 * MS, 200 * MS)


def test_the_wait_for_a_first_time_leaves_no_hole():
    first, *rest = process([[], [kernel("k", SECOND, 600 * MS)]])
    first = replace(first, devices=[replace(first.devices[0], busy_ns=None)])

    step, _ = track_of([first, *rest]).activity.steps

    assert (step.busy, step.traced) == (600 * MS, 2 * SECOND)


def test_processes_and_queues_are_bounded():
    timeline = Timeline()
    for number in range(MOST_TRACKS + 1):
        launches = [kernel("k", 0, 1, queue=queue) for queue in range(1 if number else 100)]
        for batch in process([launches], name=str(number)):
            timeline.add(batch)

    assert (len(timeline.tracks), timeline.is_full) == (MOST_TRACKS, True)
    assert [lane.kept for lane in timeline.tracks["0", GPU].lanes.values()] == [1] * 16 + [84]


def test_memory_keeps_its_peak_and_falls_back_on_the_totals_once_a_call_is_lost():
    history, call = MemoryHistory(), MemoryCall("alloc", GPU, 0, 0, "device", 0, (), None)
    for number in range(5000):
        size = 9999 if number == 1234 else 10
        history.add_call(replace(call, end_ns=2 * number, bytes=size))
        history.add_call(replace(call, end_ns=2 * number + 1, bytes=size, action="free"))
    history.add_totals(Memory(0, 9999, 5000, 5000, {}), SECOND)
    history.add_call(replace(call, end_ns=SECOND + 1, bytes=70, action="free"))
    history.add_totals(Memory(30, 9999, 5002, 5001, {}), 2 * SECOND)

    points = history.points()
    assert len(points) <= 1025
    assert (min(each.low for each in points), max(each.high for each in points)) == (0, 9999)
    assert (points[-1].time, points[-1].last) == (2 * SECOND, 30)
