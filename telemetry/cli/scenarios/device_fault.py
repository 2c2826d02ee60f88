"""A kernel uses an illegal address."""

from telemetry.cli.scenarios._healthy import work_for
from telemetry.native_hook import synth_trouble as trouble
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a synthetic job whose GPU faults"


def play(gpu: SyntheticGpu) -> None:
    queue = gpu.open_queue()
    work_for(gpu, queue, 1)
    for name in (b"synthetic_gemm", b"synthetic_gather_rows"):
        trouble.begin(gpu.op(name), queue)
    advice = "Run it under the vendor's memory checker to find the line."
    trouble.fault(queue, "SYNTHETIC_ILLEGAL_ADDRESS", "a kernel used an illegal address", advice)
