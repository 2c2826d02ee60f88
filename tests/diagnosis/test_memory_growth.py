"""Shapes of memory over time, at a batch a second, from seconds to hours."""

import math
import random
from itertools import accumulate

import pytest

from telemetry.config import Settings
from telemetry.diagnosis.memory_growth import MemoryGrowth
from telemetry.diagnosis.rule import Node
from telemetry.events import Memory, Work
from tests.export.batches import batch, device

GIB = 1 << 30
CAPACITY = 80 * GIB


def play(gibs, *, kernels_per_s=1000, uploads=False, names=lambda s: 1, beside_gib=0, pinned=False):
    """The finding of each second, or None. Every rise is ten allocations."""
    node, found, allocations, before = Node(), [], 0, 0
    rule = MemoryGrowth(Settings(), node)
    node.add(batch(device(memory={"device": Memory(beside_gib * GIB, 0, 1, 0, {})}), name="other"))
    for second, gib in enumerate(gibs, 1):
        live = int(gib * GIB)
        allocations, before = allocations + 10 * (live > before), live
        memory = Memory(live, live, allocations, 0, {}, None if pinned else CAPACITY)
        gpu = device(
            kernels={
                f"k{n}": Work(1 if n else kernels_per_s * second) for n in range(names(second))
            },
            copies={"host_to_device": Work(1, bytes=live * uploads)},
            memory={} if pinned else {"device": memory},
        )
        host = [device(id="", memory={"pinned": memory})] if pinned else []
        found.append(next(rule.examine(batch(*host, gpu, at_s=second)), None))
    return found


def ramp(seconds, low=20, high=80):
    return [low + (high - low) * second / seconds for second in range(seconds)]


def first(found):
    return next(second for second, finding in enumerate(found) if finding)


@pytest.mark.parametrize("seconds", [20, 120, 1800, 6 * 3600])
def test_a_leak_is_found_with_half_its_time_left_and_holds_to_the_end(seconds):
    found = play(ramp(seconds))

    at = first(found)
    assert at < seconds / 2
    assert {finding.since_ns for finding in found[at:]} == {found[at].since_ns}
    evidence = found[at].evidence
    assert evidence["gputap.memory.growth_rate"] == pytest.approx(60 * GIB / seconds)
    assert evidence["gputap.memory.time_left"] == pytest.approx(seconds - at)


def test_a_leak_in_stairs_under_saw_teeth_is_found():
    stairs = [20 + second // 45 * 0.5 for second in range(3600)]
    assert first(play(gib + second % 7 * 2 for second, gib in enumerate(stairs))) < 1800


def test_neighbours_leave_less_time():
    found = play(ramp(60, 10, 20), beside_gib=60)
    assert found[-1].evidence["gputap.memory.time_left"] == pytest.approx(1)
    assert not any(play(ramp(60, 10, 20)))


def test_pinned_memory_has_a_rate_and_no_time_left():
    found = play(ramp(1800, 1, 31), pinned=True)
    assert found[-1].sentence.startswith("Pinned host memory grew")
    assert found[-1].sentence.endswith("or 1.00 GiB a minute.")
    assert not any(found[:300])


@pytest.mark.parametrize("then_gib", [60, 10])
def test_growth_that_stops_is_cleared(then_gib):
    found = play([*ramp(600, 20, 60), *[then_gib] * 300])
    assert found[599]
    assert not any(found[600 if then_gib == 10 else 850 :])


@pytest.mark.parametrize("seconds", [5, 30, 300, 2000])
def test_a_cache_that_levels_off_is_no_leak(seconds):
    assert not any(play(75 - 60 * math.exp(-s / seconds) for s in range(4 * seconds)))


@pytest.mark.parametrize("seconds", [10, 100, 1000])
def test_loading_a_model_is_no_leak(seconds):
    assert not any(play(ramp(seconds, 0, 75), kernels_per_s=0))
    assert not any(play(ramp(seconds, 0, 75), kernels_per_s=30, uploads=True))


def test_a_warm_up_that_keeps_meeting_new_kernels_is_no_leak():
    assert not any(play(ramp(60, 70, 78), names=lambda second: second))
    assert any(play(ramp(60, 70, 78)))


@pytest.mark.parametrize("period", [5, 60, 900])
def test_saw_teeth_are_no_leak_once_one_has_fallen(period):
    found = play(ramp(period, 20, 75) * 6)
    assert not any(found[period:])
    assert not any(play(ramp(period, 20, 24) * 6))


@pytest.mark.parametrize("seed", range(10))
def test_a_pool_that_grows_with_each_longest_input_is_no_leak(seed):
    lengths = random.Random(seed)
    assert not any(play(accumulate((30 + 48 * lengths.random() ** 8 for _ in range(600)), max)))
