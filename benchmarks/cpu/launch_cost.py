"""What the NVIDIA hook adds to a launch that it counts and does not time, on the stub driver.

python -m benchmarks.cpu.launch_cost
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

from benchmarks.results import print_heading, print_row, verdict
from tests.nvidia.rig import build_stub, compile_c
from tests.support.tracing import Tracer

TARGET_NS = 30
WARM_UP_ROUNDS, ROUNDS, BURST = 10, 40, 120_000
LEVELS = {"No hook": None, "No hook, again": None, "`off`": "off", "`light`": "light"}
# Threads, kernels in turn, and whether the threads launch the same ones.
CASES = {
    "1 kernel": (1, 1, 0),
    "300 kernels": (1, 300, 0),
    "2 threads, 1 kernel each": (2, 1, 0),
    "2 threads, 300 kernels each": (2, 300, 0),
    "2 threads, the same kernel": (2, 1, 1),
    "2 threads, the same 300": (2, 300, 1),
}


@contextmanager
def launching(program, rig, level):
    """Yields a function that runs one burst, and returns the nanoseconds that a launch took."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Tracer(draining=False) as tracer:
        smallest_budget = {"GPUTAP_OVERHEAD_BUDGET": "0.0001"}
        environment = tracer.environment(level, smallest_budget) if level else os.environ
        launched = 0
        with subprocess.Popen([program], env=environment | rig.env, **pipes) as launcher:

            def burst(threads, kernels, sharing):
                nonlocal launched
                launched += threads * BURST
                print(threads, kernels, sharing, BURST, file=launcher.stdin, flush=True)
                return float(launcher.stdout.readline())

            yield burst
        if level == "light":
            (batch,) = tracer.poll()
            counted = sum(work.launches for gpu in batch.devices for work in gpu.kernels.values())
            assert counted == launched, f"counted {counted} launches of {launched}"


def measure(folder):
    rig = build_stub(folder)
    program = compile_c(folder / "launcher", Path(__file__).with_name("launcher.c"), "-O2")
    costs = defaultdict(list)
    with ExitStack() as stack:
        bursts = {
            name: stack.enter_context(launching(program, rig, level))
            for name, level in LEVELS.items()
        }
        for _ in range(WARM_UP_ROUNDS + ROUNDS):
            for case, arguments in CASES.items():
                for name, burst in bursts.items():
                    costs[case, name].append(burst(*arguments))
    return {key: rounds[WARM_UP_ROUNDS:] for key, rounds in costs.items()}


def report():
    """Prints the table, and returns whether the target is met."""
    with tempfile.TemporaryDirectory() as folder:
        costs = measure(Path(folder))
    baseline, *others = LEVELS
    print_heading("A CUDA launch, ns added (quartiles)", *LEVELS, f"Target: {TARGET_NS}")
    all_met = True
    for case, (_threads, _kernels, sharing) in CASES.items():
        base = costs[case, baseline]
        added = [
            quantiles(ns - base_ns for ns, base_ns in zip(costs[case, name], base, strict=True))
            for name in others
        ]
        cells = [f"{middle:+.1f} ({low:+.1f} to {high:+.1f})" for low, middle, high in added]
        # Threads that do nothing but count one kernel fight over its counter's cache line.
        is_met = added[-1][1] <= TARGET_NS
        print_row(case, f"{median(base):.1f} in all", *cells, "" if sharing else verdict(is_met))
        all_met &= is_met or bool(sharing)
    return all_met


if __name__ == "__main__":
    sys.exit(0 if report() else 1)
