"""A batch that is uploaded one sample at a time."""

from telemetry.cli.scenarios import _steps
from telemetry.cli.scenarios._steps import Call
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a job that uploads sample by sample"
SETTINGS = _steps.SETTINGS


def play(gpu: SyntheticGpu) -> None:
    upload = Call(gpu.copy_op("host_to_device", 512), 50, 3, 512)
    step = [*[upload] * 256, Call(gpu.op(b"synthetic_gemm"), 20, 3000)]
    _steps.repeat(gpu, gpu.open_queue(), step, _steps.SECONDS)
