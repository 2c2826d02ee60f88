"""How many processes are at work on each NVIDIA GPU. Runs only in the worker."""

import time
from contextlib import suppress
from functools import cache
from typing import Any

import pynvml as nvml

from telemetry.collector.gauges.poll import AT_WORK_WINDOW_S, Poll
from telemetry.device_gauges import GpuGauges


def poll_work() -> Poll:
    """A GPU's "processes" leaves out those that only hold it, unlike the gauge of that name."""
    try:
        return Poll(
            [GpuGauges(uuid, "NVIDIA", "", {"processes": _at_work(gpu)}) for uuid, gpu in _gpus()]
        )
    except nvml.NVMLError as error:
        return Poll(failure=str(error))


@cache
def _gpus() -> list[tuple[str, Any]]:
    nvml.nvmlInit()
    gpus = []
    for index in range(nvml.nvmlDeviceGetCount()):
        with suppress(nvml.NVMLError):
            handle = nvml.nvmlDeviceGetHandleByIndex(index)
            gpus.append((nvml.nvmlDeviceGetUUID(handle), handle))
    return gpus


def _at_work(gpu: Any) -> int:
    since_us = round((time.time() - AT_WORK_WINDOW_S) * 1e6)
    try:
        samples = nvml.nvmlDeviceGetProcessUtilization(gpu, since_us)
    except nvml.NVMLError:  # As it is for an idle GPU, and for one in MIG mode.
        return 0
    # Video has engines of its own, and takes no turns from kernels.
    return len({s.pid for s in samples if s.smUtil or not (s.encUtil or s.decUtil)})
