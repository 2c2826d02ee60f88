"""Kernels that take the GPU less time than they take the host to launch."""

from telemetry.cli.scenarios import _steps
from telemetry.cli.scenarios._steps import Call
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a model decoding one kernel at a time"
SETTINGS = _steps.SETTINGS


def play(gpu: SyntheticGpu) -> None:
    kernels = {b"synthetic_rms_norm": 2, b"synthetic_gemv": 6, b"synthetic_add": 1}
    step = [Call(gpu.op(name), 45, micros) for name, micros in kernels.items()]
    _steps.repeat(gpu, gpu.open_queue(), step, _steps.SECONDS)
