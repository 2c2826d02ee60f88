"""What each level, and torch.profiler, adds to a step."""

from functools import partial
from statistics import fmean

from benchmarks.gpu.costs import cost
from benchmarks.gpu.crew import GPU_BOUND, Worker
from benchmarks.gpu.hook import HEARTBEAT_S
from benchmarks.gpu.rounds import by_heartbeats, by_parts

TARGETS = {"graph_decode": 0.01, "eager_decode": 0.01, "train": 0.01, "tiny": 0.02}
# The time goes where the noise is.
_SHARE_OF_TIME = {"graph_decode": 0.2, "eager_decode": 4.5, "train": 1.0, "tiny": 0.5}
_LONG_STEPS = ("train",)
_SETTLING_S = 1.5  # For the sampler to find its rates.
_STEADY_S = 2.5
_WINDOW_S = 0.15  # torch.profiler takes long to stop after many kernels.
# A GPU that has rested, as it does while torch.profiler stops, runs faster for a moment.
_HEATING_S = 1.0


def _in_long_turns(worker, workload, levels, seconds):
    """With enough rounds for an interval, however little time was asked for."""
    beats = 5 if workload in _LONG_STEPS else 2
    return by_heartbeats(
        worker, levels, max(seconds, 4.2 * len(levels) * beats * HEARTBEAT_S), beats
    )


def _within(report, ours, target):
    if ours.mean + ours.margin <= target:
        return report.verdict(True)
    missed = report.verdict(False)
    return missed if ours.mean - ours.margin > target else "UNRESOLVED"


def _light_row(report, crew, workload, seconds):
    worker, levels = crew.get(workload, "light"), ("off", "off", "light")
    seconds *= len(levels) * _SHARE_OF_TIME[workload]
    worker.step_s(_SETTLING_S)
    threads_s = -worker.hook.threads_cpu_s()
    with worker.hook.tally() as steady:
        worker.step_s(_STEADY_S)
    threads_s += worker.hook.threads_cpu_s()
    if not steady.timed:
        raise worker.program.failure(f"timed nothing: {worker.hook.read().reason}")
    with worker.hook.tally() as tally:
        off, again, light = by_parts(worker, levels, seconds, steady.share)
    worker.hook.switch("light")
    report.raw[f"light {workload}"] = {"off": off, "again": again, "light": light}
    ours, target = cost(light, off, again), TARGETS[workload]
    return (
        f"`{workload}`",
        f"{fmean(off + again) * 1e3:.2f} ms",
        f"{len(off):,}",
        cost(again, off),
        ours,
        cost(light, off, again, trim=0),
        f"{tally.timed:,}: {tally.share:.2%}",
        f"{steady.share:.2%}",
        f"{threads_s / _STEADY_S:.1%}",
        f"{target:.0%}: {_within(report, ours, target)}",
    )


def _beside_row(report, crew, workload, seconds):
    """CUPTI slows graphs for good, so those baselines come from a process that never had it."""
    bare, light = crew.get(workload, None), crew.get(workload, "light")
    rounds = max(3, round(0.7 * seconds))
    window = partial(Worker.step_s, seconds=_WINDOW_S)
    if workload in _LONG_STEPS:
        window = partial(window, warm_s=_HEATING_S)
    costs = dict.fromkeys(("light", "events", "full", "profiler"), "")
    if workload in GPU_BOUND:
        # Long enough for the hook's threads to fall asleep at off, so their cost shows.
        costs["light"] = cost(*by_heartbeats(light, ("light", "off"), max(seconds, 5), beats=5))
        untouched = [window(bare) for _ in range(rounds)]
    with report.attempt(f"{workload} at full, by events"):
        costs["events"] = cost(*_in_long_turns(light, workload, ("full", "off"), seconds / 5))
        light.hook.switch("light")
    with report.attempt(f"{workload} started at full"):
        full = crew.get(workload, "full")
        full.hook.require_cupti()
        if workload in GPU_BOUND:
            costs["full"] = cost([window(full) for _ in untouched], untouched)
        else:
            costs["full"] = cost(*_in_long_turns(full, workload, ("full", "off"), seconds / 4))
        if lost := {cause: count for cause, count in full.hook.read().lost.items() if count}:
            report.note(f"{workload} at full lost {lost}")
    with report.attempt(f"{workload} under torch.profiler"):
        if workload not in GPU_BOUND:
            untouched = [window(bare) for _ in range(rounds)]
        costs["profiler"] = cost([window(bare, method="profile") for _ in untouched], untouched)
    report.raw[f"beside {workload}"] = costs
    return f"`{workload}`", *costs.values(), _no_slower(report, costs["full"], costs["profiler"])


def _no_slower(report, ours, theirs):
    if not (ours and theirs):
        return report.verdict(False)
    excess, margin = ours.mean - theirs.mean, (ours.margin**2 + theirs.margin**2) ** 0.5
    return "the same, within noise" if abs(excess) < margin else report.verdict(excess < 0)


def _rows(report, crew, seconds, row):
    for workload in crew.workloads:
        with report.attempt(f"slowdown of {workload}"):
            yield row(report, crew, workload, seconds)


def measure(report, crew, seconds):
    headings = "Step", "Rounds", "`off` again", "`light`", "Untrimmed"
    headings += "Launches timed", "In a steady run", "Hook's threads, of a core", "Target"
    report.table(("Slowdown (95% interval)", *headings), _rows(report, crew, seconds, _light_row))


def measure_beside(report, crew, seconds):
    headings = "`light` in long turns", "`full` by events", "`full` with CUPTI"
    report.table(
        ("Slowdown (95% interval)", *headings, "`torch.profiler`", "`full` is no slower"),
        _rows(report, crew, seconds, _beside_row),
    )
