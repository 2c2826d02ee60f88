"""How many processes are at work on each NVIDIA GPU. Runs only in the worker."""

import time
from collections.abc import Set
from contextlib import suppress
from typing import Any

import pynvml as nvml

from telemetry.collector.gauges.poll import Poll
from telemetry.device_gauges import GpuGauges

# The driver seems to look five times a second, and to name one process each time. So a single
# second often misses one of two.
_REMEMBERED_S = 3.0


class AtWork:
    """One GPU's processes that worked of late, and are not known to have ended."""

    def __init__(self) -> None:
        self._seen_s: dict[int, float] = {}
        self._holders: Set[int] = set()
        self._lasting: Set[int] = set()

    def count(self, working: Set[int], holders: Set[int], now_s: float) -> int:
        """In a container, `holders` can lack those outside it, or have other PIDs for them."""
        ended, self._holders = self._holders - holders, holders
        seen_again = working & self._seen_s.keys()
        self._seen_s = {
            pid: seen_s
            for pid, seen_s in (self._seen_s | dict.fromkeys(working, now_s)).items()
            if now_s - seen_s < _REMEMBERED_S and pid not in ended
        }
        # Any other may have come and gone since the last poll.
        self._lasting = self._seen_s.keys() & (self._lasting | holders | seen_again)
        return len(self._lasting)


class NvmlWork:
    """A GPU's "processes" leaves out those that only hold it, unlike the gauge of that name."""

    def __init__(self) -> None:
        self._gpus: dict[str, tuple[Any, AtWork]] = {}
        self._asked_us = time.time_ns() // 1000

    def poll(self) -> Poll:
        try:
            self._gpus = self._gpus or _open_gpus()
        except nvml.NVMLError as error:
            return Poll(failure=str(error))
        since_us, self._asked_us = self._asked_us, time.time_ns() // 1000
        since_us = max(since_us, self._asked_us - round(_REMEMBERED_S * 1e6))
        poll = Poll()
        for uuid, (gpu, at_work) in self._gpus.items():
            count = at_work.count(_working(gpu, since_us), _holders(gpu), time.monotonic())
            poll.gpus.append(GpuGauges(uuid, "NVIDIA", "", {"processes": count}))
        return poll


def _open_gpus() -> dict[str, tuple[Any, AtWork]]:
    nvml.nvmlInit()
    gpus = {}
    for index in range(nvml.nvmlDeviceGetCount()):
        with suppress(nvml.NVMLError):
            handle = nvml.nvmlDeviceGetHandleByIndex(index)
            gpus[nvml.nvmlDeviceGetUUID(handle)] = handle, AtWork()
    return gpus


def _working(gpu: Any, since_us: int) -> set[int]:
    try:
        samples = nvml.nvmlDeviceGetProcessUtilization(gpu, since_us)
    except nvml.NVMLError:  # As it is for an idle GPU, and for one in MIG mode.
        return set()
    # Neither making a context nor video, which has engines of its own, takes turns from kernels.
    return {each.pid for each in samples if each.smUtil}


def _holders(gpu: Any) -> set[int]:
    try:
        return {process.pid for process in nvml.nvmlDeviceGetComputeRunningProcesses(gpu)}
    except nvml.NVMLError:
        return set()
