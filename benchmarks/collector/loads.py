"""The collector's cost under steady loads, and how it grows."""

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


class Cost(NamedTuple):
    core: float  # The share of one, once settled.
    cpu_s: float  # From the workloads' start.
    peak_mib: float
    timed_per_s: float
    lost: int


LIGHT = Load(8)
# With the most that each may take of a core, and of memory.
TARGETS = {
    "No process": (Load(0), 0.005, 70),
    "8 idle processes": (Load(8, launches_per_s=0), 0.005, 70),
    "8 processes at `light`": (LIGHT, 0.02, 70),
    "64 processes at `full`, 100,000 a second each": (Load(64, "full", 100_000), 1, 150),
}


def measure(program, load, seconds):
    with collecting(program) as rig:
        cpu_before_s = usage.cpu_s(rig.pid)
        for _ in range(load.processes):
            rig.start_workload(load.level, 0, load.names, load.launches_per_s)
        rig.watch(_SETTLING_S)
        core = rig.watch(seconds)
        cpu_s = usage.cpu_s(rig.pid) - cpu_before_s
        lost = rig.finish()
    return Cost(core, cpu_s, rig.peak_mib, rig.timed / (_SETTLING_S + seconds), lost)


def report_targets(program, seconds):
    print_heading("Load", "Timed a second", "Lost", "Of a core", "Limit", "MiB", "Limit")
    verdicts = []
    for what, (load, most_core, most_mib) in TARGETS.items():
        cost = measure(program, load, seconds)
        verdicts += cost.lost == 0, cost.core < most_core, cost.peak_mib < most_mib
        print_row(
            what,
            f"{cost.timed_per_s:,.0f}",
            f"{cost.lost:,}",
            f"{cost.core:.2%}",
            f"{most_core:.1%}: {verdict(verdicts[-2])}",
            f"{cost.peak_mib:.0f}",
            f"{most_mib}: {verdict(verdicts[-1])}",
        )
    return all(verdicts)


def report_growth(program, seconds):
    """Each run counts from the workloads' start, and so lasts longer than `seconds`."""
    base = measure(program, LIGHT, seconds)
    print_heading("8 processes at `light`", "Lost", "CPU, s", "Times", "MiB", "Times", "Limit")
    print_row(
        "As they are", f"{base.lost:,}", f"{base.cpu_s:.2f}", "", f"{base.peak_mib:.0f}", "", ""
    )
    tenfold = {
        "processes": (replace(LIGHT, processes=10 * LIGHT.processes), seconds),
        "names": (replace(LIGHT, names=10 * LIGHT.names), seconds),
        "duration": (LIGHT, 10 * (_SETTLING_S + seconds) - _SETTLING_S),
    }
    verdicts = []
    for what, (load, its_seconds) in tenfold.items():
        cost = measure(program, load, its_seconds)
        cpu_growth, memory_growth = cost.cpu_s / base.cpu_s, cost.peak_mib / base.peak_mib
        verdicts.append(cost.lost == 0 and max(cpu_growth, memory_growth) <= 10)
        print_row(
            f"Ten times the {what}",
            f"{cost.lost:,}",
            f"{cost.cpu_s:.2f}",
            f"{cpu_growth:.1f}",
            f"{cost.peak_mib:.0f}",
            f"{memory_growth:.1f}",
            f"10: {verdict(verdicts[-1])}",
        )
    return all(verdicts)
