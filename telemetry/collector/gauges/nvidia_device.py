"""Reads one NVIDIA GPU or MIG partition. Whatever NVML refuses becomes a gap in the poll."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import pynvml as nvml

from telemetry.collector.gauges import gpm
from telemetry.collector.gauges.poll import Gap, Poll
from telemetry.device_gauges import Gauge, GpuGauges

_NOT_OFFERED = (
    nvml.NVML_ERROR_NOT_SUPPORTED,
    nvml.NVML_ERROR_FUNCTION_NOT_FOUND,
    nvml.NVML_ERROR_NO_PERMISSION,
)


class Device:
    """A GPU or a MIG partition, for the length of one poll: partitions come and go."""

    def __init__(self, poll: Poll, handle: Any, parent: "Device | None" = None) -> None:
        self._poll = poll
        self._handle = handle
        self._parent = parent
        uuid = nvml.nvmlDeviceGetUUID(handle)
        model = ""
        with suppress(nvml.NVMLError, UnicodeError):
            model = nvml.nvmlDeviceGetName(handle)
        self.gauges: GpuGauges = GpuGauges(
            uuid, "NVIDIA", model, {}, {}, parent.gauges.id if parent else ""
        )

    def noting(self, what: str) -> AbstractContextManager[None]:
        return note_gap(self._poll, self.gauges.id, self.gauges.model or self.gauges.id, what)

    def partitions(self) -> list["Device"]:
        found = []
        with self.noting("partitions"):
            if _unless_not_offered(nvml.nvmlDeviceGetMigMode, self._handle, otherwise=[0])[0]:
                for index in range(nvml.nvmlDeviceGetMaxMigDeviceCount(self._handle)):
                    with suppress(nvml.NVMLError_NotFound, nvml.NVMLError_NoPermission):
                        handle = nvml.nvmlDeviceGetMigDeviceHandleByIndex(self._handle, index)
                        found.append(Device(self._poll, handle, self))
        return found

    def read(self) -> None:
        handle, values = self._handle, self.gauges.values
        with self.noting("memory"):
            # As in nvidia-smi. The first version counts what the driver reserves as used.
            memory = _unless_not_offered(nvml.nvmlDeviceGetMemoryInfo, handle, nvml.nvmlMemory_v2)
            memory = memory or nvml.nvmlDeviceGetMemoryInfo(handle)
            values["memory usage"], values["memory limit"] = memory.used, memory.total
        with self.noting("processes"):
            values["processes"] = len(nvml.nvmlDeviceGetComputeRunningProcesses(handle))
        if self._parent:
            return
        with self.noting("utilization"):
            rates = nvml.nvmlDeviceGetUtilizationRates(handle)
            self._set_share("utilization", rates.gpu)
            self._set_share("memory activity", rates.memory)
        with self.noting("power"):
            values["power"] = nvml.nvmlDeviceGetPowerUsage(handle) / 1000
        with self.noting("energy"):
            values["energy"] = nvml.nvmlDeviceGetTotalEnergyConsumption(handle) / 1000
        with self.noting("temperature"):
            degrees = nvml.nvmlDeviceGetTemperature(handle, nvml.NVML_TEMPERATURE_GPU)
            self.gauges.temperatures["die"] = degrees

    def open_window(self) -> gpm.Window:
        if not self._parent:
            return gpm.Window(self._handle, None)
        return gpm.Window(self._parent._handle, nvml.nvmlDeviceGetGpuInstanceId(self._handle))

    def read_window(self, window: gpm.Window) -> bool:
        with self.noting("hardware counters"):
            for gauge, (status, percent) in window.advance().items():
                with self.noting(gauge):
                    if status != nvml.NVML_SUCCESS:
                        raise nvml.NVMLError(status)
                    self._set_share(gauge, percent)
            return True
        return False

    def _set_share(self, gauge: Gauge, percent: float) -> None:
        # Counters that are read a moment apart can overshoot a little. NaN fails this too.
        if 0 <= percent <= 105:
            self.gauges.values[gauge] = min(percent / 100, 1.0)
        else:
            self._poll.gaps.append(Gap(self.gauges.id, gauge, "NVML gives no percentage"))


@contextmanager
def note_gap(poll: Poll, gpu_id: str, model: str, what: str) -> Iterator[None]:
    try:
        yield
    except nvml.NVMLError as error:
        lacks = error.value in _NOT_OFFERED
        poll.gaps.append(Gap(model, what) if lacks else Gap(gpu_id, what, str(error)))


def _unless_not_offered(call: Callable[..., Any], *arguments: Any, otherwise: Any = None) -> Any:
    try:
        return call(*arguments)
    except nvml.NVMLError as error:
        if error.value not in _NOT_OFFERED:
            raise
        return otherwise
