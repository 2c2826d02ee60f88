"""The series budget of the whole collector, and the fleet profile."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from telemetry.events import OTHER, Counter, Histogram, Memory
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.point_board import PointBoard
from telemetry.exporters.metrics.points import KERNEL_SLOTS
from tests.export.batches import batch, busy_device, device, timed

DURATIONS = Histogram(tuple(range(1, 16)), (1,) * 16, 100)


def gpu(names, times=1, **fields):
    kernels = {f"k{n}": timed(times, times * n) for n in range(names)}
    return device(kernels=kernels, kernel_duration=DURATIONS, queue_delay=DURATIONS, **fields)


def series(points):
    """As Prometheus counts them, with target_info."""
    return 1 + sum(18 if isinstance(point.value, Histogram) else 1 for point in points)


def launches(points):
    return {
        point.attributes["gputap.kernel.name"]: point.value
        for point in points
        if point.instrument == instruments.KERNEL_LAUNCHES
    }


def board_of(*batches, **options):
    board = PointBoard(**options)
    for each in batches:
        board.put(each)
    return board


def test_a_greedy_process_gets_only_what_the_others_leave():
    counters = {f"k{n}": {f"C{c}": Counter(1, 1) for c in range(8)} for n in range(40)}
    greedy = batch(*(gpu(40, id=f"GPU-{n}", counters=counters) for n in range(4)), name="greedy")
    modest = [batch(gpu(40), name=str(number)) for number in range(4)]
    board = board_of(greedy, *modest, max_series=1000)
    used = {name: series(board.points(name)) for name in board.instance_ids()}
    assert [len(launches(board.points(str(n)))) for n in range(4)] == [KERNEL_SLOTS + 1] * 4
    assert 900 < sum(used.values()) <= 1000


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sets(st.integers(0, 9)), max_size=8), st.integers(200, 1200))
def test_as_processes_come_and_go_the_budget_holds_and_totals_add_up(rounds, max_series):
    board, backend = PointBoard(max_series=max_series), {}
    for times, present in enumerate(rounds, start=1):
        for number in set(range(10)) - present:
            board.forget(str(number))
            backend.pop(number, None)
        for number in present:
            board.put(batch(gpu(5 * number + 1, times), name=str(number)))
        assert sum(series(board.points(str(number))) for number in present) <= max_series
        for number in present:
            kept, now = backend.setdefault(number, {}), launches(board.points(str(number)))
            assert all(count >= kept.get(name, 0) for name, count in now.items())
            kept |= now
            assert sum(kept.values()) == (5 * number + 1) * times


def test_series_are_given_up_only_once_they_were_read(caplog):
    board = board_of(batch(gpu(10)), max_series=100)
    before = series(board.points("p"))
    for number in range(4):
        board.put(batch(gpu(10), name=str(number)))
    board.put(batch(gpu(10, 2)))
    assert series(board.points("p", delivered=False)) == before
    board.put(batch(gpu(10, 3)))
    assert series(board.points("p")) <= 20
    assert launches(board.points("p")) == {OTHER: 10}
    assert "max_series (100) is too few" in caplog.text


def test_a_backlog_of_ended_processes_squeezes_nobody():
    ended = [batch(gpu(40), name=str(number), ended=True) for number in range(50)]
    board = board_of(batch(gpu(40)), *ended, max_series=300)
    assert {len(launches(board.points(n))) for n in board.instance_ids()} == {KERNEL_SLOTS + 1}


def test_the_fleet_profile_tells_who_is_busy_stuck_out_of_memory_or_losing_events():
    host = device(id="", memory={"pinned": Memory(8, 9, 1, 0, {})})
    troubled = batch(busy_device(), host, lost={"ring_full": 6})
    points = board_of(troubled, profile="fleet").points("p")
    found = {(p.instrument.name, *p.attributes.values()): p.value for p in points}
    assert found["gputap.busy.time", "GPU-1"] / found["gputap.traced.time", "GPU-1"] == 0.5
    assert found["gputap.kernel.unfinished_age", "GPU-1", "gemm", True] == 1
    assert found["gputap.memory.allocations", "GPU-1", "out_of_memory"] == 1
    assert found["gputap.events.lost", "ring_full"] == 6
    assert launches(points) == {OTHER: 14}
    assert series(points) <= 25


def test_a_state_that_cannot_be_read_or_written_does_no_harm():
    board = board_of(batch(replace(gpu(1), kernels={"k": timed(2**70, 1)})))
    board.points("p")
    assert not board.restore("p", board.state("p"))
    assert not board.restore("p", b"\x81\xa7version\x02")
    assert launches(board.points("p")) == {"k": 2**70}
