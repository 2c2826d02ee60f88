"""NVIDIA's gauges, from NVML. Runs only in the worker."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pynvml as nvml

from telemetry.collector.gauges import gpm
from telemetry.collector.gauges.nvidia_device import Device, note_gap
from telemetry.collector.gauges.poll import Poll

_NO_DRIVER = (nvml.NVML_ERROR_LIBRARY_NOT_FOUND, nvml.NVML_ERROR_DRIVER_NOT_LOADED)


class Nvml:
    """Keeps the driver open only while some GPU is in use, and so has it open anyway.

    Held open, it would prevent a reset, a change of MIG mode and an upgrade.
    """

    def __init__(self, sysfs: Path) -> None:
        self._sysfs = sysfs
        self._open = False
        self._windows: dict[str, gpm.Window] = {}  # By the id of a GPU or partition.

    def poll(self) -> Poll:
        poll = Poll()
        try:
            if not self._open:
                nvml.nvmlInit()
                self._open = True
            count = nvml.nvmlDeviceGetCount()
        except nvml.NVMLError as error:
            return Poll(failure=self._explain(error))
        devices: list[Device] = []
        for index in range(count):
            with note_gap(poll, f"NVIDIA GPU {index}", f"NVIDIA GPU {index}", "anything"):
                devices.append(gpu := Device(poll, nvml.nvmlDeviceGetHandleByIndex(index)))
                devices += gpu.partitions()
        for device in devices:
            device.read()
        poll.gpus = [device.gauges for device in devices]
        # Now, before utilization becomes a mean that remembers a job which has ended.
        in_use = any(
            gpu.values.get("processes") or gpu.values.get("utilization") for gpu in poll.gpus
        )
        self._read_counters(devices)
        if not in_use:
            self._close()
        return poll

    def _read_counters(self, devices: list[Device]) -> None:
        """Each is a mean since the poll before; or over a moment, if there was none."""
        earlier, windows = self._windows, {}
        for device in devices:
            own = device.gauges.id
            with device.noting("hardware counters"):
                windows[own] = earlier.pop(own) if own in earlier else device.open_window()
        self._windows = {}
        for device in devices:
            if (own := device.gauges.id) in windows:
                time.sleep(windows[own].too_short_by_s())
                if device.read_window(windows[own]):
                    self._windows[own] = windows.pop(own)
        for unwanted in (*earlier.values(), *windows.values()):
            unwanted.close()

    def _close(self) -> None:
        while self._windows:
            self._windows.popitem()[1].close()
        self._open = False
        with suppress(nvml.NVMLError):
            nvml.nvmlShutdown()

    def _explain(self, error: Any) -> str:
        if error.value in _NO_DRIVER and not (self._sysfs / "module/nvidia").exists():
            return ""
        if error.value == nvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            return (
                "libnvidia-ml.so.1 is not on the library path; in a container, "
                "add `utility` to NVIDIA_DRIVER_CAPABILITIES, or set device_gauges to false"
            )
        return f"NVML says '{error}'; see whether nvidia-smi works here"
