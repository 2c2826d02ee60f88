"""What `light` adds to a step."""

from functools import partial
from statistics import fmean

from benchmarks.gpu.costs import cost
from benchmarks.gpu.rounds import by_parts

TARGETS = {"graph_decode": 0.01, "eager_decode": 0.01, "train": 0.01, "tiny": 0.02}
# The time goes where the noise is.
_SHARE_OF_TIME = {"graph_decode": 0.2, "eager_decode": 4.5, "train": 1.0, "tiny": 0.5}
_SETTLING_S = 1.5  # For the sampler to find its rates.
_STEADY_S = 2.5


def _within(report, ours, target):
    if ours.mean + ours.margin <= target:
        return report.verdict(True)
    missed = report.verdict(False)
    return missed if ours.mean - ours.margin > target else "UNRESOLVED"


def _row(report, crew, workload, seconds):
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


def measure(report, crew, seconds):
    headings = "Step", "Rounds", "`off` again", "`light`", "Untrimmed"
    headings += "Launches timed", "In a steady run", "Hook's threads, of a core", "Target"
    rows = report.rows("slowdown", crew.workloads, partial(_row, report, crew, seconds=seconds))
    report.table(("Slowdown (95% interval)", *headings), rows)
