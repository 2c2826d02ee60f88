"""The process is cut short while its GPU works."""

import os

from telemetry.cli.scenarios._healthy import work_for
from telemetry.native_hook import synth_trouble as trouble
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a synthetic job that is cut short"


def play(gpu: SyntheticGpu) -> None:
    queue = gpu.open_queue()
    work_for(gpu, queue, 1)
    for name in (b"synthetic_gemm", b"synthetic_attention"):
        trouble.begin(gpu.op(name), queue)
    os._exit(0)  # A signal would end the demo in the same way.
