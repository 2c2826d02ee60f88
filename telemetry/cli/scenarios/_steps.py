"""A made-up job that repeats one step, for the scenarios about pace."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from telemetry.collector.clock import boot_ns
from telemetry.native_hook import synth_trouble
from telemetry.native_hook.synth import Op, Queue, SyntheticGpu

SETTINGS = {"slow_after_s": 3.0}
SECONDS = 5.2  # For start-up, and then that.
ALL_REDUCE = b"ncclDevKernel_AllReduce_Sum_bf16_RING_LL"

_US = 1000


class Call(NamedTuple):
    op: Op
    host_us: int  # Before the GPU gets it.
    gpu_us: int
    size: int = 1
    blocks: bool = False


def repeat(gpu: SyntheticGpu, queue: Queue, step: Sequence[Call], seconds: float) -> None:
    """It keeps to its own clock, so a busy machine changes no share."""
    step_ns = _US * sum(call.host_us + call.gpu_us for call in step)
    clock_ns = (boot_ns() // step_ns + 1) * step_ns  # So that a job's ranks are in step.
    for _ in range(round(seconds * 1e9 / step_ns)):
        for call in step:
            begin_ns = clock_ns + call.host_us * _US
            clock_ns = begin_ns + call.gpu_us * _US
            if (ahead_ns := clock_ns - boot_ns()) > 0:
                time.sleep(max(ahead_ns / 1e9, 0.005))
            gpu.launch(call.op, queue, begin_ns, begin_ns, clock_ns, call.size)
            if call.blocks:
                gpu.waited(clock_ns - begin_ns)


def rank() -> int:
    return int(os.environ["RANK"])


def train(gpu: SyntheticGpu, queue: Queue, seconds: float, compute_us: int = 14_000) -> None:
    """A step ends with a collective, which lasts until the slowest rank has come."""
    gemm, all_reduce = gpu.op(b"synthetic_gemm"), gpu.op(ALL_REDUCE)
    step = [*[Call(gemm, 50, compute_us // 10)] * 10, Call(all_reduce, 500, 29_000 - compute_us)]
    repeat(gpu, queue, step, seconds)


def wait_in_a_collective(gpu: SyntheticGpu, queue: Queue, seconds: float) -> None:
    synth_trouble.begin(gpu.op(ALL_REDUCE), queue)
    synth_trouble.stand_still(queue, seconds)
