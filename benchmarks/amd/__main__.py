"""Measures the AMD hook on real ROCr over the simulator. Exits with 1 if a target is missed."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.amd import contenders, dispatch_cost, flatness, programs, wake_delay
from tests.rocm_sim import rig

LEVELS = ["off", "light", "full"]
PARTS = [*dispatch_cost.WORKLOADS, *wake_delay.SHAPES, "flatness"]


def parse_arguments():
    parser = argparse.ArgumentParser("python -m benchmarks.amd", description=__doc__)
    for flag, choices in (
        ("--parts", PARTS),
        ("--levels", LEVELS),
        ("--routes", contenders.ROUTES),
    ):
        parser.add_argument(flag, nargs="+", choices=choices, default=list(choices))
    parser.set_defaults(levels=list(dispatch_cost.TARGETS))  # `off` only on request.
    parser.add_argument("--rounds", type=int, default=15, help="turns for each tool (default: 15)")
    parser.add_argument("--dispatches", type=int, default=10_000_000, help="for flatness")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("--rounds must be 2 or more")
    return arguments


def measure(arguments, build, scratch):
    """Yields whether each part's targets are met."""
    clients = {"hsa": programs.hsa_client(build), "hip": programs.hip_client(build)}
    hooks = contenders.hooks(dict.fromkeys(arguments.levels), dict.fromkeys(arguments.routes))
    tools = contenders.peers(build) + hooks
    for part in dict.fromkeys(arguments.parts):
        if part in dispatch_cost.WORKLOADS:
            yield dispatch_cost.measure(part, clients, tools, arguments.rounds)
        elif part in wake_delay.SHAPES:
            wake_delay.measure(part, clients["hsa"], tools, 2 * arguments.rounds, scratch)
        else:
            watched = [
                tool
                for tool in tools
                if tool.name == contenders.NO_TOOL or tool.level in ("light", "full")
            ]
            counter = programs.signal_counter(build)
            yield flatness.measure(clients["hsa"], counter, watched, arguments.dispatches)


arguments = parse_arguments()
if not (shutil.which("c++") and (rig.PREFIX.with_name("build") / ".built").exists()):
    sys.exit("needs a C++ compiler and ROCm: apt-get install g++; tests/rocm_sim/install.sh")
with (
    tempfile.TemporaryDirectory() as build,
    tempfile.TemporaryDirectory(dir="/dev/shm") as scratch,
):
    tempfile.tempdir = scratch  # Segments belong on tmpfs.
    verdicts = list(measure(arguments, Path(build), Path(scratch)))
sys.exit(0 if all(verdicts) else 1)
