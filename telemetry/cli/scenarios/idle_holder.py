"""A notebook that was left open."""

import time

from telemetry.cli.scenarios._memory import Trainer
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a job that holds a GPU idle"
SETTINGS = {"idle_after_s": 2.0}


def play(gpu: SyntheticGpu) -> None:
    Trainer(gpu).train(0.3)
    time.sleep(4.5)
