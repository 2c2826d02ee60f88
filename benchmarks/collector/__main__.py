"""Measures a real `gputap collect` under load. Exits with 1 if a target is missed."""

import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.collector import churn, loads
from benchmarks.collector.rig import build_workload

PARTS = ("targets", "growth", "churn")

parser = ArgumentParser(prog="python -m benchmarks.collector", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument(
    "--seconds", type=int, default=60, help="of each load; the default takes in one metrics export"
)
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as build:
    program = build_workload(Path(build))
    reports = {
        "targets": lambda: loads.report_targets(program, arguments.seconds),
        "growth": lambda: loads.report_growth(program, arguments.seconds / 4),
        "churn": lambda: churn.report(program),
    }
    verdicts = [reports[part]() for part in arguments.parts]
sys.exit(0 if all(verdicts) else 1)
