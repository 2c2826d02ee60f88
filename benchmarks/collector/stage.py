"""What every run needs: the workload, a driver for eight GPUs, and compiled Python."""

import compileall
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import telemetry
from hatch_build import COMPILE, NATIVE
from tests.gauges.drivers import H100, StubNvml

GPUS = 8


class Stage(NamedTuple):
    workload: Path
    variables: dict[str, str]  # With these, a collector finds the driver.


def set_stage(folder):
    # As pip does. A process that compiles its own source is slower to start, and larger.
    compileall.compile_dir(Path(telemetry.__file__).parent, quiet=1)
    workload = folder / "workload"
    sources = [Path(__file__).with_name("workload.c"), *(NATIVE / "core").glob("*.c")]
    subprocess.run([*COMPILE, "-o", workload, *sources], check=True)
    with pytest.MonkeyPatch.context() as environment:
        nvml = StubNvml(folder / "nvml", environment)
    nvml.set(-1, count=GPUS)
    for index in range(GPUS):
        nvml.set(index, **H100 | {"uuid": f"GPU-{index}", "processes": 1, "at_work": 1})
    return Stage(workload, nvml.variables)
