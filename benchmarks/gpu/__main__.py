"""Measures the NVIDIA hook on a real GPU, beside a `gputap collect` that is exporting.

It prints Markdown tables, and exits with 1 if a target is missed. It needs the GPU to itself.
"""

import argparse
import os
import signal
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.gpu import accuracy, slowdown
from benchmarks.gpu.crew import WORKLOADS, Crew, reserve_core
from benchmarks.gpu.report import Report
from benchmarks.gpu.rig import Rig

TIMED = ("slowdown", "beside", "accuracy")
PARTS = TIMED


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument(
        "--seconds", type=float, default=10, help="for each level of a workload, on average (10)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the raw results here")
    arguments = parser.parse_args()
    if not 0 < arguments.seconds <= 600:
        parser.error("--seconds must be above 0, and at most 600")
    return arguments


def measure_times(report, rig, arguments, core):
    parts, levels = set(arguments.parts), ["light"]
    levels += [None] * bool(parts & {"beside", "accuracy"}) + ["full"] * ("beside" in parts)
    with closing(Crew(rig, list(dict.fromkeys(arguments.workloads)), levels, core)) as crew:
        report.note("the workloads are ready")
        if "slowdown" in parts:
            slowdown.measure(report, crew, arguments.seconds)
            report.note("slowdown is done")
        # Before accuracy, which leaves CUPTI in the processes that have no hook.
        if "beside" in parts:
            slowdown.measure_beside(report, crew, arguments.seconds)
            report.note("beside is done")
        if "accuracy" in parts:
            accuracy.measure(report, rig, crew, arguments.seconds)
            report.note("accuracy is done")


def check_export(report, rig):
    rig.stop_collector()
    points, spans = rig.receiver.totals()
    row = "Received", f"{points:,}", f"{spans:,}", report.verdict(points and spans)
    report.table(("Export over OTLP", "Points", "Spans", "Some of each"), [row])


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report, cores = Report(arguments.json), os.sched_getaffinity(0)
    core = reserve_core()
    with Rig() as rig:
        if set(arguments.parts) & set(TIMED):
            with report.attempt("the timed parts"):
                measure_times(report, rig, arguments, core)
        os.sched_setaffinity(0, cores)
        with report.attempt("export"):
            check_export(report, rig)
    return not report.all_met


if __name__ == "__main__":
    sys.exit(main())
