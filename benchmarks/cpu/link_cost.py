"""What `gputap.link_spans()` adds to an application, in processor time.

python -m benchmarks.cpu.link_cost
"""

import asyncio
import subprocess
import sys
import time
from contextlib import ExitStack
from statistics import median

import trio
from opentelemetry.sdk.trace import TracerProvider

import gputap
from benchmarks.results import print_heading, print_row
from telemetry.native_hook.synth import SyntheticGpu
from tests.support.tracing import Tracer

ROUNDS, TIMES, LAUNCHES = 60, 500, 100_000
tracer = TracerProvider().get_tracer("benchmark")


def spans(_gpu):
    for _ in range(TIMES):
        with tracer.start_as_current_span("request"):
            pass
    return TIMES


async def _steps(sleep):
    with tracer.start_as_current_span("request"):
        for _ in range(TIMES):
            await sleep(0)


def asyncio_steps(_gpu):
    asyncio.run(_steps(asyncio.sleep))
    return TIMES


def trio_steps(_gpu):
    trio.run(_steps, trio.sleep)
    return TIMES


def launches(gpu):
    queue = gpu.open_queue()
    with tracer.start_as_current_span("request"):
        gpu.flood([gpu.op(b"kernel")], queue, range(LAUNCHES), 0, 0)
    gpu.close_queue(queue)
    return LAUNCHES


CASES = {
    "A span": spans,
    "A step of an asyncio task": asyncio_steps,
    "A step of a trio task": trio_steps,
    "Counting a launch under a span": launches,
}


def serve(is_linked):
    if is_linked:
        gputap.link_spans()
    gpu = SyntheticGpu.start()
    for case in sys.stdin:
        begin_ns = time.thread_time_ns()
        count = CASES[case.strip()](gpu)
        print((time.thread_time_ns() - begin_ns) / count, flush=True)


def report():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Tracer() as hooks, ExitStack() as stack:
        command = [sys.executable, "-m", __spec__.name]
        workers = [
            stack.enter_context(hooks.start([*command, how], "light", **pipes))
            for how in ("plain", "linked")
        ]

        def ask(worker, case):
            print(case, file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        print_heading("Median, ns", "Without", "Added")
        for case in CASES:
            pairs = [[ask(worker, case) for worker in workers] for _ in range(ROUNDS)]
            plain_ns = median(plain for plain, _ in pairs)
            print_row(case, f"{plain_ns:,.0f}", f"{median(b - a for a, b in pairs):+,.0f}")


if __name__ == "__main__":
    serve(sys.argv[1] == "linked") if sys.argv[1:] else report()
