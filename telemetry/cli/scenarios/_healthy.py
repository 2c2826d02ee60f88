"""Healthy work, for a scenario to begin with."""

import time

from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import Queue, SyntheticGpu

_STEP = [(b"synthetic_gemm", 1400), (b"synthetic_attention", 900), (b"synthetic_rms_norm", 60)]


def work_for(gpu: SyntheticGpu, queue: Queue, seconds: float) -> None:
    step = [(gpu.op(name), micros * 1000) for name, micros in _STEP]
    end_ns = boot_ns()
    until_ns = end_ns + seconds * 1e9
    while end_ns < until_ns:
        for op, duration_ns in step:
            begin_ns, end_ns = end_ns + 2000, end_ns + 2000 + duration_ns
            time.sleep(max(0, end_ns - boot_ns()) / 1e9)
            gpu.launch(op, queue, begin_ns, begin_ns, end_ns)
