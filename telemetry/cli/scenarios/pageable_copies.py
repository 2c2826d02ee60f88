"""Batches that are uploaded from memory that is not pinned."""

from telemetry.cli.scenarios import _steps
from telemetry.cli.scenarios._steps import Call
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a job whose batches are not pinned"
SETTINGS = _steps.SETTINGS


def play(gpu: SyntheticGpu) -> None:
    size = 192 << 20
    upload = Call(gpu.copy_op("host_to_device", size, pageable=True), 1000, 19_000, size, True)
    step = [upload, *[Call(gpu.op(b"synthetic_conv2d"), 5, 800, blocks=True)] * 20]
    _steps.repeat(gpu, gpu.open_queue(), step, _steps.SECONDS)
