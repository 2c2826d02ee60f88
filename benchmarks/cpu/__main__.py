"""Runs the benchmarks that need no GPU. Exits with 1 if a target is missed."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.cpu import fold_cost, launch_cost, link_cost, span_cost, write_cost, writer
from benchmarks.results import print_table

if not (shutil.which("lttng-sessiond") and shutil.which("cc")):
    sys.exit("needs a C compiler and LTTng: apt-get install gcc liblttng-ust-dev lttng-tools")

with (
    tempfile.TemporaryDirectory() as build,
    tempfile.TemporaryDirectory(dir="/dev/shm") as scratch,
):
    program = writer.build(Path(build))
    comparisons = [
        comparison
        for benchmark in (write_cost, fold_cost)
        for comparison in benchmark.measure(program, Path(scratch))
    ]
comparisons += span_cost.measure()
print_table(comparisons)
launches_are_cheap = launch_cost.report()
link_cost.report()
sys.exit(0 if launches_are_cheap and all(comparison.is_met for comparison in comparisons) else 1)
