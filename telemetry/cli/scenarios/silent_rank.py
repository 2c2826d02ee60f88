"""One rank's host blocks, and the others wait for it in a collective."""

import time

from telemetry.cli.scenarios import _steps
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "three ranks, and one falls silent"
SETTINGS = {**_steps.SETTINGS, "stuck_after_s": 1.0}
RANKS = 3


def play(gpu: SyntheticGpu) -> None:
    queue = gpu.open_queue()
    _steps.train(gpu, queue, 2.5, compute_us=26_000)
    if _steps.rank() == 1:
        time.sleep(4)
    else:
        _steps.wait_in_a_collective(gpu, queue, 4)
