"""The times that the collector exports at `light`, against CUPTI's for the same steps.

CUPTI slows the program, so its kernel times come from another process, through torch.profiler. Its
busy share is the union of its kernels in a step, over the time of a step that is not profiled.
"""

import bisect
import re
import time
from collections import Counter
from contextlib import aclosing

import trio

from benchmarks.gpu.hook import ops_of
from telemetry.collector.clock import UnixOffset
from telemetry.names import short_name
from telemetry.names.demangler import Demangler

BUSY_TARGET, KERNEL_TARGET = 0.05, 0.10
_WARM_S = 1.5
_JUDGED_BY_KERNEL = "train"


def spelling(name):
    """What both tools' demanglers agree on: not lambdas' numbers, return types or parameters."""
    depth = 0
    for index, char in enumerate(name):
        depth += (char == "<") - (char == ">")
        if char == "(" and depth == 0 and not name.startswith("(anonymous", index):
            name = name[:index]
            break
    return re.sub(r"(?<='lambda)\d+|#\d+|\bvoid\b|\W", "", name)[:1000]


async def _samples_by_name(hook):
    ops = [op for op in ops_of(hook.read()) if op.kind == "kernel"]
    async with aclosing(Demangler()) as demangler:
        names = await demangler.demangle([op.name for op in ops])
    samples = Counter()
    for name, op in zip(names, ops, strict=True):
        samples[spelling(name)] += op.timed
    return samples


def _steps_until(marks, instant_ns):
    index = min(max(bisect.bisect(marks, instant_ns), 1), len(marks) - 1)
    return index + (instant_ns - marks[index]) / (marks[index] - marks[index - 1])


def _steady_run(rig, worker, seconds):
    """What grew between the first and the last export that fell within the run."""
    worker.hook.switch("light")
    worker.begin("run", _WARM_S, seconds + 1.1)
    samples_before = trio.run(_samples_by_name, worker.hook)
    offset_ns = UnixOffset().refreshed_ns()
    marks = [mark + offset_ns for mark in worker.result(seconds)]
    samples = trio.run(_samples_by_name, worker.hook) - samples_before
    time.sleep(0.2)
    exports = rig.receiver.exports(worker.program.pid)
    within = [instant for instant in exports if marks[0] <= instant <= marks[-1]]
    if len(within) < 2:
        raise worker.program.failure(f"had {len(within)} exports in {seconds:g} s")
    first, last = within[0], within[-1]
    grown = Counter()
    for (metric, name), value in exports[last].items():
        grown[f"{metric} {spelling(name)}".strip()] += value - exports[first][metric, name]
    return {
        "seconds": (last - first) / 1e9,
        "steps": _steps_until(marks, last) - _steps_until(marks, first),
        "grown": grown,
        "samples": samples,
    }


def _reference(worker, step_s):
    steps = 15 if step_s > 0.05 else 30
    worker.program.tell("kernels", 1.0 if step_s > 0.05 else 0.2, 4, steps)
    return worker.result(10)


def _busy_row(report, workload, ours, theirs):
    grown, steps = ours["grown"], ours["steps"]
    step_s = ours["seconds"] / steps
    our_share = grown["gputap.busy.time"] / grown["gputap.traced.time"]
    their_share = min(1, theirs["busy_s"] / step_s)
    graphs = grown["gputap.graph.launches"]
    return (
        f"`{workload}`",
        f"{ours['seconds']:.0f} s",
        f"{step_s * 1e3:.2f} ms",
        f"{grown['gputap.graph.time'] / graphs * 1e3:.3f} ms" if graphs else "",
        f"{grown['gputap.busy.time'] / steps * 1e3:.3f} ms",
        f"{theirs['busy_s'] * 1e3:.3f} ms",
        f"{our_share:.1%}",
        f"{their_share:.1%}",
        f"{100 * (our_share - their_share):+.1f}",
        f"{100 * BUSY_TARGET:.0f}: {report.verdict(abs(our_share - their_share) <= BUSY_TARGET)}",
    )


def _kernel_rows(report, workload, ours, theirs):
    names, launches, times = {}, Counter(), Counter()
    for name, kernel in theirs["by_name"].items():
        names[spelling(name)] = name
        launches[spelling(name)] += kernel["launches"]
        times[spelling(name)] += kernel["time_s"]
    is_judged = workload == _JUDGED_BY_KERNEL
    for name, their_s in times.most_common(5 if is_judged else 3):
        our_s = ours["grown"][f"gputap.kernel.time {name}"] / ours["steps"]
        error = our_s / their_s - 1
        is_met = abs(error) <= KERNEL_TARGET
        yield (
            f"`{workload}`: `{short_name(names[name])[:60]}`",
            f"{launches[name]:.0f}",
            f"{ours['samples'][name]:,}",
            f"{our_s / launches[name] * 1e6:,.2f} µs",
            f"{their_s / launches[name] * 1e6:,.2f} µs",
            f"{error:+.1%}",
            f"{KERNEL_TARGET:.0%}: {report.verdict(is_met)}" if is_judged else "",
        )


def measure(report, rig, crew, seconds):
    kernel_rows = []

    def busy_row(workload):
        length = 10 if workload == _JUDGED_BY_KERNEL else max(2, min(seconds / 2, 10))
        ours = _steady_run(rig, crew.get(workload, "light"), length)
        theirs = _reference(crew.get(workload, None), ours["seconds"] / ours["steps"])
        report.raw[f"accuracy {workload}"] = {"gputap": ours, "cupti": theirs}
        if not ours["grown"]["gputap.graph.launches"]:
            kernel_rows.extend(_kernel_rows(report, workload, ours, theirs))
        return _busy_row(report, workload, ours, theirs)

    busy_rows = report.rows("accuracy", crew.workloads, busy_row)
    headings = "Run", "Step", "Graph", "Busy in a step", "CUPTI's", "Busy share", "CUPTI's"
    report.table(("At `light`", *headings, "Points apart", "Target"), busy_rows)
    headings = "Launches a step", "Samples", "Mean", "CUPTI's", "Apart", "Target"
    report.table(("Top kernels at `light`", *headings), kernel_rows)
