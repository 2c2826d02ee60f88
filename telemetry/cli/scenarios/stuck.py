"""A kernel never ends."""

from telemetry.cli.scenarios._healthy import work_for
from telemetry.native_hook import synth_trouble as trouble
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a synthetic job whose kernel hangs"
SETTINGS = {"stuck_after_s": 1.0}


def play(gpu: SyntheticGpu) -> None:
    queue = gpu.open_queue()
    work_for(gpu, queue, 0.5)
    trouble.begin(gpu.op(b"synthetic_spin_on_flag"), queue)
    trouble.stand_still(queue, 2.5)
