"""Measures a real `gputap collect` under load. Exits with 1 if a target is missed."""

import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.collector import churn, loads
from benchmarks.collector.stage import set_stage

PARTS = (*loads.TARGETS, "growth", "churn")

parser = ArgumentParser(prog="python -m benchmarks.collector", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument(
    "--seconds", type=int, default=60, help="of each load; the default takes in one metrics export"
)
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    stage, verdicts = set_stage(Path(folder)), []
    targets = [name for name in loads.TARGETS if name in arguments.parts]
    if costs := loads.measure_targets(stage, targets, arguments.seconds):
        verdicts.append(loads.report_targets(costs))
    if "growth" in arguments.parts:
        verdicts.append(loads.report_growth(stage, arguments.seconds, costs.get("light")))
    if "churn" in arguments.parts:
        verdicts.append(churn.report(stage))
sys.exit(0 if all(verdicts) else 1)
