"""Measures the NVIDIA hook on a real GPU, beside a `gputap collect` that is exporting.

It prints Markdown tables, and exits with 1 if a target is missed. It needs the GPU to itself.
"""

import argparse
import signal
import sys
from functools import partial
from pathlib import Path

from benchmarks.gpu import accuracy, beside, counts, safety, slowdown
from benchmarks.gpu.crew import WORKLOADS, Crew, reserve_core
from benchmarks.gpu.flatness import Flatness
from benchmarks.gpu.report import Report
from benchmarks.gpu.rig import Rig

TIMED = ("slowdown", "beside", "accuracy")
UNTIMED = ("counts", "safety", "flatness")
PARTS = TIMED + UNTIMED


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--seconds", type=float, default=10, help="scales the timed parts (10)")
    parser.add_argument("--launches", type=int, default=30_000_000, help="for flatness")
    parser.add_argument(
        "--timeout", type=float, default=200, help="seconds for each program that is not timed"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the raw results here")
    arguments = parser.parse_args()
    for option in ("seconds", "launches", "timeout"):
        if not 0 < getattr(arguments, option) < 1e9:
            parser.error(f"--{option} must be above 0, and below a billion")
    return arguments


def start_crew(rig, arguments, core):
    parts = set(arguments.parts)
    levels = {"light": parts & set(TIMED), None: parts & {"beside", "accuracy"}}
    levels["full"] = parts & {"beside"}
    wanted = [level for level, users in levels.items() if users]
    return Crew(rig, list(dict.fromkeys(arguments.workloads)), wanted, core)


def run_parts(report, rig, arguments, core):
    """First all that measures no time, while the workloads start. Then those, one at a time."""
    flatness = None
    if "flatness" in arguments.parts:
        with report.attempt("flatness"):
            flatness = Flatness(rig, arguments.launches)
    lasting = [rig.collector, *(flatness.programs.values() if flatness else ())]
    crew = start_crew(rig, arguments, core)
    parts = {
        "counts": lambda: counts.measure(report, rig),
        "safety": lambda: safety.measure(report, rig),
        "flatness": lambda: flatness and flatness.measure_host(report),
        "slowdown": lambda: slowdown.measure(report, crew, arguments.seconds),
        # Before accuracy, which leaves CUPTI in the processes that have no hook.
        "beside": lambda: beside.measure(report, crew, arguments.seconds),
        "accuracy": lambda: accuracy.measure(report, rig, crew, arguments.seconds),
    }

    def run(part):
        with report.attempt(part):
            parts[part]()
        report.note(f"{part} is done")

    report.side_by_side({part: partial(run, part) for part in UNTIMED if part in arguments.parts})
    rig.kill_all_but([*lasting, *crew.programs])
    crew.wait_until_ready(rig)
    for part in TIMED:
        if part in arguments.parts:
            run(part)
    rig.kill_all_but(lasting)
    if flatness:
        with report.attempt("flatness"):
            flatness.measure_device(report)


def check_export(report, rig):
    rig.stop_collector()
    points, spans = rig.receiver.totals()
    row = "Received", f"{points:,}", f"{spans:,}", report.verdict(points and spans)
    report.table(("Export over OTLP", "Points", "Spans", "Some of each"), [row])


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report, core = Report(arguments.json), reserve_core()
    with Rig(arguments.timeout) as rig:
        run_parts(report, rig, arguments, core)
        with report.attempt("export"):
            check_export(report, rig)
    return not report.all_met


if __name__ == "__main__":
    sys.exit(main())
