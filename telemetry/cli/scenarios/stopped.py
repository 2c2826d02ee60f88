"""The process is stopped for a while."""

import subprocess

from telemetry.cli.scenarios._healthy import work_for
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a job that is stopped for a while"
SETTINGS = {"stuck_after_s": 1.0}

# It wakes us even if Ctrl-C comes first.
_STOP_US = "trap 'kill -CONT $PPID' EXIT INT TERM HUP; kill -STOP $PPID; sleep 4"


def play(gpu: SyntheticGpu) -> None:
    queue = gpu.open_queue()
    work_for(gpu, queue, 1.5)  # A stop that came sooner could pass for part of start-up.
    subprocess.run(["/bin/sh", "-c", _STOP_US], check=False)
    work_for(gpu, queue, 0.3)
