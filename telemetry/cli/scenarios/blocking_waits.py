"""A loop that reads a number back after each kernel."""

from telemetry.cli.scenarios import _steps
from telemetry.cli.scenarios._steps import Call
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a loop that calls .item()"
SETTINGS = _steps.SETTINGS


def play(gpu: SyntheticGpu) -> None:
    read = Call(gpu.copy_op("device_to_host", 4), 60, 12, 4)
    step = [Call(gpu.op(b"synthetic_loss"), 40, 45, blocks=True), read]
    _steps.repeat(gpu, gpu.open_queue(), step, _steps.SECONDS)
