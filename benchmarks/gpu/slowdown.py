"""What each level, and torch.profiler, adds to a step.

Identical processes differ by 10% and more where the host is the bottleneck. So one process runs
without a pause while its level changes, and a step counts if it lay wholly within one turn.
"""

import bisect
import random
import time
from statistics import NormalDist, fmean, median, stdev
from typing import NamedTuple

from benchmarks.gpu.crew import GPU_BOUND, step_s
from benchmarks.gpu.hook import HEARTBEAT_S
from telemetry.collector.clock import boot_ns

TARGETS = {"graph_decode": 0.01, "eager_decode": 0.01, "train": 0.01, "tiny": 0.02}
# A turn holds a few whole steps, and no more: the host's speed drifts.
_TURN_BEATS = {"graph_decode": 2, "eager_decode": 2, "train": 5, "tiny": 2}
# The time goes where the noise is.
_SHARE_OF_TIME = {"graph_decode": 0.3, "eager_decode": 1.6, "train": 1.0, "tiny": 1.1}
_SETTLING_S = 1.5  # For the sampler to find its rates.
_WINDOW_S = 0.15  # torch.profiler takes long to stop after many kernels.


class Cost(NamedTuple):
    mean: float
    margin: float  # Of the 95% interval.

    def __str__(self):
        low, high = 100 * (self.mean - self.margin), 100 * (self.mean + self.margin)
        digits = 2 if abs(self.mean) < 0.1 else 0
        return f"{self.mean:+.{digits}%} ({low:+.{digits}f} to {high:+.{digits}f})"


def cost(steps, baselines):
    """From paired rounds. It is a mean, since a rare stall is a cost too."""
    differences = [step - baseline for step, baseline in zip(steps, baselines, strict=True)]
    z, freedom = NormalDist().inv_cdf(0.975), len(differences) - 1
    student = z + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 2.6 / freedom**4
    margin = student * stdev(differences) / len(differences) ** 0.5
    return Cost(fmean(differences) / fmean(baselines), margin / fmean(baselines))


def steps_within(marks, begin_ns, end_ns):
    return marks[bisect.bisect_left(marks, begin_ns) : bisect.bisect_right(marks, end_ns)]


def alternate(worker, levels, seconds, beats, warm_s=0.02):
    """Shuffled rounds of `levels`. Returns, for each, a mean step from every complete round."""
    worker.begin("run", warm_s, seconds)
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
        if len(whole := steps_within(marks, begin_ns, end_ns)) > 1:
            rounds[number // len(levels)][index] = step_s(whole)
    complete = [each for each in rounds if len(each) == len(levels)]
    return [[each[index] for each in complete] for index in range(len(levels))]


def _seconds_for(workload, levels, seconds):
    """Enough for an interval, however little was asked for."""
    return levels * max(seconds, 4.2 * _TURN_BEATS[workload] * HEARTBEAT_S)


def _light_row(report, crew, workload, seconds):
    worker = crew.get(workload, "light")
    worker.step_s(_SETTLING_S)
    before = worker.hook.launches_and_timed()
    duration = _seconds_for(workload, 3, seconds * _SHARE_OF_TIME[workload])
    off, again, light = alternate(worker, ("off", "off", "light"), duration, _TURN_BEATS[workload])
    after = worker.hook.launches_and_timed()
    worker.hook.switch("light")
    launches, timed = (now - then for now, then in zip(after, before, strict=True))
    report.raw[f"light {workload}"] = {"off": off, "again": again, "light": light, "timed": timed}
    both = list(map(fmean, zip(off, again, strict=True)))
    ours, target = cost(light, both), TARGETS[workload]
    verdict = report.verdict(ours.mean <= target and timed > 0)
    doubt = ", within noise" if abs(ours.mean - target) < ours.margin else ""
    return (
        f"`{workload}`",
        f"{fmean(both) * 1e3:.2f} ms",
        len(both),
        cost(again, off),
        ours,
        f"{median(step / base - 1 for step, base in zip(light, both, strict=True)):+.2%}",
        f"{timed:,} of {launches:,}",
        f"{target:.0%}: {verdict}{doubt}",
    )


def _between_processes(workers, rounds):
    times = {name: [] for name in workers}
    for _ in range(rounds):
        for name in random.sample(list(workers), len(workers)):
            times[name].append(workers[name].step_s(_WINDOW_S))
    return times


def _beside_row(report, crew, workload, seconds):
    """CUPTI slows graphs for good, so those baselines come from a process that never had it."""
    bare, light = crew.get(workload, None), crew.get(workload, "light")
    rounds, beats = max(3, round(seconds / 2)), _TURN_BEATS[workload]
    duration = _seconds_for(workload, 2, seconds / 10)
    costs = dict.fromkeys(("light", "events", "full", "profiler"), "")
    if workload in GPU_BOUND:
        times = _between_processes({"none": bare, "light": light}, rounds)
        untouched = times["none"]
        costs["light"] = cost(times["light"], untouched)
    with report.attempt(f"{workload} at full, by events"):
        costs["events"] = cost(*alternate(light, ("full", "off"), duration, beats))
        light.hook.switch("light")
    with report.attempt(f"{workload} started at full"):
        full = crew.get(workload, "full")
        if workload in GPU_BOUND:
            costs["full"] = cost([full.step_s(_WINDOW_S) for _ in untouched], untouched)
        else:
            costs["full"] = cost(*alternate(full, ("full", "off"), duration, beats))
        reading = full.hook.read()
        lost = {cause: count for cause, count in reading.lost.items() if count}
        report.note(f"{workload} started at full: {reading.state}, {reading.notes}, lost {lost}")
    with report.attempt(f"{workload} under torch.profiler"):
        if workload not in GPU_BOUND:
            untouched = [bare.step_s(_WINDOW_S) for _ in range(rounds)]
        costs["profiler"] = cost([bare.step_s(_WINDOW_S, "profile") for _ in untouched], untouched)
    report.raw[f"beside {workload}"] = costs
    return f"`{workload}`", *costs.values(), _no_slower(report, costs["full"], costs["profiler"])


def _no_slower(report, ours, theirs):
    if not (ours and theirs):
        return report.verdict(False)
    excess, margin = ours.mean - theirs.mean, (ours.margin**2 + theirs.margin**2) ** 0.5
    return report.verdict(excess <= 0) + (", within noise" if abs(excess) < margin else "")


def _rows(report, crew, seconds, row):
    for workload in crew.workloads:
        with report.attempt(f"slowdown of {workload}"):
            yield row(report, crew, workload, seconds)


def measure(report, crew, seconds):
    headings = "Step", "Rounds", "`off` again", "`light`", "Median", "Launches timed", "Target"
    report.table(("Slowdown (95% interval)", *headings), _rows(report, crew, seconds, _light_row))


def measure_beside(report, crew, seconds):
    headings = "`light` against no hook", "`full` by events", "Started at `full`"
    report.table(
        ("Slowdown (95% interval)", *headings, "`torch.profiler`", "`full` is no slower"),
        _rows(report, crew, seconds, _beside_row),
    )
