"""Shuffled rounds. Each function returns a list of steps for each of the things that take turns.

Identical processes differ by 10% and more where the host is the bottleneck, and one process by as
much from one tenth of a second to the next. So turns are as short as they can be.
"""

import bisect
import random
import time

from benchmarks.gpu.crew import step_s
from benchmarks.gpu.hook import HEARTBEAT_S
from telemetry.collector.clock import boot_ns

_DEFAULT_BUDGET = 0.01
_STRETCH_S = 1.0


def _steps_within(marks, begin_ns, end_ns):
    return marks[bisect.bisect_left(marks, begin_ns) : bisect.bisect_right(marks, end_ns)]


def by_windows(windows, rounds):
    """A turn is a call of one of `windows`, which gives a mean step. For separate processes."""
    steps = [[] for _ in windows]
    for _ in range(rounds):
        for index in random.sample(range(len(windows)), len(windows)):
            steps[index].append(windows[index]())
    return steps


def by_heartbeats(worker, levels, seconds, beats):
    """The workload runs without a pause. A turn gives the mean of the steps wholly within it."""
    worker.begin("run", 0.02, seconds)
    turns, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        for index in random.sample(range(len(levels)), len(levels)):
            taken_ns = worker.hook.switch(levels[index])
            turns.append((index, taken_ns))
            time.sleep(max(0, (taken_ns - boot_ns()) / 1e9 + (beats - 0.6) * HEARTBEAT_S))
            if time.monotonic() > deadline:
                break
    marks = worker.result()
    ends = [taken_ns for _, taken_ns in turns[1:]] + [boot_ns()]
    rounds = [{} for _ in range(len(turns) // len(levels) + 1)]
    for number, ((index, begin_ns), end_ns) in enumerate(zip(turns, ends, strict=True)):
        if len(whole := _steps_within(marks, begin_ns, end_ns)) > 1:
            rounds[number // len(levels)][index] = step_s(whole)
    complete = [each for each in rounds if len(each) == len(levels)]
    return [[each[index] for each in complete] for index in range(len(levels))]


def by_parts(worker, levels, seconds, steady_share):
    """A turn is one step; or, where the host is the bottleneck, a millisecond's part of one.

    The sampler then sees only some of the launches, and would time too many of those. So its budget
    is steered until it times the share that it does in a steady run. What the hook's threads cost
    the launching one falls on every turn alike, and so goes unseen.
    """
    budget, steps = _DEFAULT_BUDGET / len(levels), [[] for _ in levels]
    for _ in range(max(1, round(seconds / _STRETCH_S))):
        worker.hook.request_budget(budget)
        with worker.hook.tally() as tally:
            worker.program.tell("alternate", str(worker.hook.path), levels, _STRETCH_S)
            for each, more in zip(steps, worker.result(_STRETCH_S), strict=True):
                each.extend(more)
        shortfall = min(2, steady_share / tally.share) if tally.timed else 2
        budget = min(_DEFAULT_BUDGET, budget * shortfall**0.7)
    worker.hook.request_budget(None)
    return steps
