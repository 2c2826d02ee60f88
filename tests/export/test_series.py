from hypothesis import given, settings
from hypothesis import strategies as st

from telemetry.events import OTHER, Counter, Work
from telemetry.exporters.metrics.series import CounterSeries, SeriesBudget
from tests.export.batches import timed


class Workload:
    def __init__(self, slots):
        self.budget, self.totals = SeriesBudget(slots), {}

    def step(self, may_evict=True, **increments):
        for name, work in increments.items():
            self.totals[name] = self.totals.get(name, Work()) + work
        return self.budget.update(self.totals, may_evict=may_evict)


WORK = st.builds(timed, st.integers(0, 50), st.integers(0, 10**6)) | st.builds(
    Work, st.integers(0, 50)
)
STEP = st.tuples(st.dictionaries(st.sampled_from([*"abcdef", OTHER]), WORK), st.booleans())


@settings(derandomize=True, deadline=None)
@given(st.lists(STEP, max_size=20), st.integers(1, 3))
def test_what_the_backend_keeps_never_falls_and_adds_up_though_exports_fail(steps, slots):
    workload, backend, delivered = Workload(slots), {}, True
    for increments, delivers in [*steps, ({}, True)]:
        series = workload.step(may_evict=delivered, **increments)
        assert len(series.keys() - {OTHER}) <= slots
        for name, work in series.items():
            before = backend.get(name, Work())
            assert work.launches >= before.launches
            assert (work.time_ns or 0) >= (before.time_ns or 0)
            assert name == OTHER or work.launches <= workload.totals[name].launches
        if delivered := delivers:
            backend |= series
            assert sum(backend.values(), Work()) == sum(workload.totals.values(), Work())


KERNEL = st.sampled_from([*"abc", OTHER])
READINGS = st.dictionaries(KERNEL, st.builds(Counter, st.integers(1, 5), st.integers(0, 99)))


@given(st.lists(st.tuples(READINGS, st.sets(KERNEL)), max_size=20))
def test_counters_never_fall_and_add_up_as_slots_change_hands(steps):
    counters, totals, backend = CounterSeries(), {}, {}
    for readings, holders in steps:
        for kernel, gained in readings.items():
            totals[kernel] = totals.get(kernel, Counter()) + gained
        series = counters.update({kernel: {"C": sums} for kernel, sums in totals.items()}, holders)
        assert {kernel for kernel, _ in series} <= holders | {OTHER}
        assert all(sums.total >= backend.get(key, sums).total for key, sums in series.items())
        backend |= series
        assert sum(backend.values(), Counter()) == sum(totals.values(), Counter())


def test_slots_go_by_time_and_not_by_launches():
    series = Workload(1).step(slow=timed(1, 900), frequent=timed(100, 100))
    assert series == {"slow": timed(1, 900), OTHER: timed(100, 100)}


def test_a_kernel_with_no_time_competes_by_its_launches_and_is_given_no_time():
    series = Workload(1).step(a=timed(2, 900), in_graph=Work(100), rare=Work(1))
    assert series == {"in_graph": Work(100), OTHER: timed(2, 900) + Work(1)}


def test_a_slightly_busier_kernel_never_takes_a_slot():
    workload = Workload(1)
    workload.step(a=timed(1, 100))
    for _ in range(20):
        assert "a" in workload.step(a=timed(1, 100), b=timed(1, 150))


def test_a_slot_follows_recent_time_and_history_stays_where_it_was_counted():
    workload = Workload(1)
    workload.step(warm_up=timed(1, 1000))
    history = [workload.step(steady=timed(1, 100)) for _ in range(5)]
    assert history[0] == {"warm_up": timed(1, 1000), OTHER: timed(1, 100)}
    assert history[-1] == {"steady": timed(2, 200), OTHER: timed(3, 300)}
    assert workload.step(warm_up=timed(1, 1000))["warm_up"] == timed(2, 2000)
