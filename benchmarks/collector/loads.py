"""The collector's cost under steady loads, and how it grows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from benchmarks.collector import usage
from benchmarks.collector.rig import collecting
from benchmarks.results import print_heading, print_row, verdict

# For finding the processes, naming their kernels and the first export.
_SETTLING_S = 5


@dataclass(frozen=True)
class Load:
    processes: int
    level: str = "light"
    launches_per_s: int = 30_000
    names: int = 300


class Target(NamedTuple):
    what: str
    load: Load
    most_core: float
    most_mib: int


class Cost(NamedTuple):
    core: float  # The share of one, once settled.
    cpu_s: float  # From the workloads' start.
    peak: usage.Memory
    timed_per_s: float
    lost: int


LIGHT = Load(8)
TARGETS = {
    "none": Target("No process", Load(0), 0.005, 70),
    "idle": Target("8 idle processes", Load(8, launches_per_s=0), 0.005, 70),
    "light": Target("8 processes at `light`", LIGHT, 0.02, 70),
    "full": Target(
        "64 processes at `full`, 100,000 a second each", Load(64, "full", 100_000), 1, 150
    ),
}


def measure(stage, load, seconds, settling_s=_SETTLING_S):
    with collecting(stage) as rig:
        cpu_before_s = usage.cpu_s(rig.pid)
        for _ in range(load.processes):
            rig.start_workload(load.level, 0, load.names, load.launches_per_s)
        rig.watch(settling_s)
        core = rig.watch(seconds)
        cpu_s = usage.cpu_s(rig.pid) - cpu_before_s
        lost = rig.finish()
    return Cost(core, cpu_s, rig.peak, rig.timed / (settling_s + seconds), lost)


def _long_run_s(seconds):
    """For how long it is measured, and settles before that."""
    return seconds, seconds * 0.6


def measure_targets(stage, names, seconds):
    """The small loads run at once, each with a collector of its own. They settle for longer,
    since findings and the flight recorder take their time.
    """
    small = [name for name in names if name != "full"]
    with ThreadPoolExecutor(len(TARGETS)) as pool:
        costs = pool.map(
            lambda name: measure(stage, TARGETS[name].load, *_long_run_s(seconds)), small
        )
        costs = dict(zip(small, costs, strict=True))
    if "full" in names:
        costs["full"] = measure(stage, TARGETS["full"].load, seconds)
    return costs


def report_targets(costs):
    print_heading(
        "Load", "Timed a second", "Lost", "Of a core", "Limit", "MiB", "Limit", "Sum of RSS"
    )
    verdicts = []
    for name, cost in costs.items():
        what, _, most_core, most_mib = TARGETS[name]
        verdicts += cost.lost == 0, cost.core < most_core, cost.peak.mib < most_mib
        print_row(
            what,
            f"{cost.timed_per_s:,.0f}",
            f"{cost.lost:,}: {verdict(verdicts[-3])}",
            f"{cost.core:.2%}",
            f"{most_core:.1%}: {verdict(verdicts[-2])}",
            f"{cost.peak.mib:.0f}",
            f"{most_mib}: {verdict(verdicts[-1])}",
            f"{cost.peak.summed_mib:.0f}",
        )
    return all(verdicts)


def report_growth(stage, seconds, long_run=None):
    """`long_run` is the cost of `light` as `measure_targets` gives it, if that is known."""
    half_s = sum(_long_run_s(seconds)) / 20
    base = measure(stage, LIGHT, half_s, half_s)
    tenfold = {
        "processes": measure(stage, replace(LIGHT, processes=10 * LIGHT.processes), half_s, half_s),
        "names": measure(stage, replace(LIGHT, names=10 * LIGHT.names), half_s, half_s),
        "duration": long_run or measure(stage, LIGHT, *_long_run_s(seconds)),
    }
    title = f"8 processes at `light`, for {2 * half_s:g} s"
    print_heading(title, "Lost", "CPU, s", "Times", "MiB", "Times", "Limit")
    print_row(
        "As they are", f"{base.lost:,}", f"{base.cpu_s:.2f}", "", f"{base.peak.mib:.0f}", "", ""
    )
    verdicts = []
    for what, cost in tenfold.items():
        cpu_growth, memory_growth = cost.cpu_s / base.cpu_s, cost.peak.mib / base.peak.mib
        verdicts.append(cost.lost == 0 and max(cpu_growth, memory_growth) <= 10)
        print_row(
            f"Ten times the {what}",
            f"{cost.lost:,}",
            f"{cost.cpu_s:.2f}",
            f"{cpu_growth:.1f}",
            f"{cost.peak.mib:.0f}",
            f"{memory_growth:.1f}",
            f"10: {verdict(verdicts[-1])}",
        )
    return all(verdicts)
