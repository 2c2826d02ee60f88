"""One rank's GPU is slower than the others'."""

from telemetry.cli.scenarios import _steps
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "four ranks, one on a slow GPU"
SETTINGS = _steps.SETTINGS
RANKS = 4


def play(gpu: SyntheticGpu) -> None:
    compute_us = 26_000 if _steps.rank() == 2 else 14_000
    _steps.train(gpu, gpu.open_queue(), _steps.SECONDS + 2, compute_us)
