"""What `full` adds to a step, beside what torch.profiler does."""

from functools import partial
from statistics import fmean

from benchmarks.gpu.costs import Cost, cost
from benchmarks.gpu.crew import GPU_BOUND
from benchmarks.gpu.hook import HEARTBEAT_S
from benchmarks.gpu.rounds import by_heartbeats, by_windows

_LONG_STEPS = ("train",)
# The rounds go where the two are closest.
_ROUNDS_A_SECOND = {"graph_decode": 4, "eager_decode": 0.7, "train": 0.7, "tiny": 0.7}
_WINDOW_S = 0.15  # torch.profiler takes long to stop after many kernels.
# A GPU that has rested, as it does while torch.profiler stops, runs faster for a moment.
_HEATING_S = 1.0
_LEAD_IN_S = 0.2


def in_turns(untouched, full, profiled, rounds):
    """The costs of `full` and of the profiler, and by how much the first exceeds the second.

    CUPTI slows graphs for good, so the baseline is taken before the profiler has run. The two then
    take turns, since their cost falls on the host, whose speed wanders by more than they differ.
    """
    (base,) = by_windows([untouched], rounds)
    ours, theirs = by_windows([full, profiled], rounds)
    excess = Cost(*(each * fmean(theirs) / fmean(base) for each in cost(ours, theirs)))
    return cost(ours, base), cost(theirs, base), excess


def _apart(ours, untouched, profiled, rounds):
    """Where the host is the bottleneck, processes differ too much to share a baseline."""
    (base,), (steps,) = by_windows([untouched], rounds), by_windows([profiled], rounds)
    theirs = cost(steps, base)
    return ours, theirs, Cost(ours.mean - theirs.mean, (ours.margin**2 + theirs.margin**2) ** 0.5)


def _beside_its_off(worker, workload, seconds):
    """With enough rounds for an interval, however little time was asked for."""
    levels, beats = ("full", "off"), 5 if workload in _LONG_STEPS else 2
    seconds = max(seconds, 4.2 * len(levels) * beats * HEARTBEAT_S)
    return cost(*by_heartbeats(worker, levels, seconds, beats))


def _window(crew, workload, level, method="run"):
    worker = crew.get(workload, level)
    if workload in _LONG_STEPS:
        return worker.step_s(_WINDOW_S, method, warm_s=_HEATING_S)
    if workload in GPU_BOUND:
        # By a third process, since the profiler would take too long to stop after so many steps.
        crew.get(workload, "light").step_s(_LEAD_IN_S)
    return worker.step_s(_WINDOW_S, method)


def _compare(report, crew, workload, seconds):
    full = crew.get(workload, "full")
    full.hook.require_cupti()
    rounds = max(3, round(_ROUNDS_A_SECOND[workload] * seconds))
    window = partial(_window, crew, workload)
    untouched, profiled = partial(window, None), partial(window, None, "profile")
    if workload in GPU_BOUND:
        costs = in_turns(untouched, partial(window, "full"), profiled, rounds)
    else:
        costs = _apart(_beside_its_off(full, workload, seconds / 4), untouched, profiled, rounds)
    if lost := {cause: count for cause, count in full.hook.read().lost.items() if count}:
        report.note(f"{workload} at full lost {lost}")
    return costs


def no_slower(report, excess):
    if abs(excess.mean) < excess.margin:
        return "the same, within noise"
    return report.verdict(excess.mean < 0)


def _row(report, crew, workload, seconds):
    light = crew.get(workload, "light")
    in_long_turns = by_events = ours = theirs = excess = ""
    if workload in GPU_BOUND:
        # Long enough for the hook's threads to fall asleep at off, so their cost shows.
        in_long_turns = cost(*by_heartbeats(light, ("light", "off"), max(seconds, 5), beats=5))
    with report.attempt(f"{workload} at full, by events"):
        by_events = _beside_its_off(light, workload, seconds / 5)
        light.hook.switch("light")
    with report.attempt(f"{workload} at full, beside torch.profiler"):
        ours, theirs, excess = _compare(report, crew, workload, seconds)
    costs = report.raw[f"beside {workload}"] = in_long_turns, by_events, ours, theirs, excess
    return f"`{workload}`", *costs, no_slower(report, excess) if excess else report.verdict(False)


def measure(report, crew, seconds):
    headings = "`light` in long turns", "`full` by events", "`full` with CUPTI", "`torch.profiler`"
    rows = report.rows("cost of full", crew.workloads, partial(_row, report, crew, seconds=seconds))
    report.table(("Slowdown (95% interval)", *headings, "Difference", "`full` is no slower"), rows)
