"""The GPU benchmark's way of measuring must find a cost that is planted in it."""

import random
from itertools import count

import pytest

from benchmarks.gpu import beside, rounds
from benchmarks.gpu.costs import cost
from benchmarks.gpu.programs import turns
from benchmarks.gpu.report import Report


class Host:
    """A clock and a level switch. Its speed wanders by far more than the cost to be found."""

    def __init__(self):
        self.now_ns, self.level, self._pace, self._random = 0, None, 1, random.Random(1)

    def set(self, level):
        self.level = level

    def is_at(self, level):
        return self._random.random() > 0.01

    def work(self, ns, extra_ns):
        self._pace += 0.01 * (1 - self._pace) + self._random.gauss(0, 0.02)
        self.now_ns += self._pace * ns + (extra_ns if self.level == "light" else 0)


@pytest.mark.parametrize("planted", [0, 0.01])
def test_a_cost_in_one_part_of_a_step_is_found_as_a_share_of_the_whole(monkeypatch, planted):
    host = Host()
    monkeypatch.setattr(turns, "perf_counter_ns", lambda: host.now_ns)
    monkeypatch.setattr(turns, "sample", random.Random(2).sample)
    taken = turns.Turns(host, ("off", "off", "light"))
    for _ in range(5000):
        for ns in (1000, 1200, 1000):
            host.work(ns, 0)
            taken.end_part()
        host.work(800, 4000 * planted)
        taken.end_step()

    off, again, light = taken.steps()

    found = cost(light, off, again)
    assert found.margin < 0.002
    assert found.mean == pytest.approx(planted, abs=0.002)


@pytest.mark.parametrize(
    ("planted", "verdict"),
    [(-0.03, "met"), (0, "the same, within noise"), (0.03, "**missed**")],
)
def test_a_host_that_drifts_decides_nothing_between_full_and_the_profiler(
    monkeypatch, planted, verdict
):
    monkeypatch.setattr(rounds, "random", random.Random(1))
    windows, report = count(), Report()

    def profiled():
        return 2 * (1.7 - 0.002 * next(windows))

    ours, theirs, excess = beside.in_turns(
        lambda: 2, lambda: profiled() + 2 * planted, profiled, rounds=50
    )

    assert (ours.mean, theirs.mean) == pytest.approx((0.6 + planted, 0.6), abs=0.005)
    assert excess.mean == pytest.approx(planted, abs=0.001)
    assert (beside.no_slower(report, excess), report.all_met) == (verdict, planted <= 0)
