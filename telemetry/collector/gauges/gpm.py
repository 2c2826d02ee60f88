"""NVML's GPU performance monitoring: counters that always run, on Hopper and later."""

import time
from contextlib import suppress
from typing import Any

import pynvml as nvml

from telemetry.device_gauges import Gauge

_METRICS: dict[Gauge, int] = {
    "utilization": nvml.NVML_GPM_METRIC_GRAPHICS_UTIL,
    "SM activity": nvml.NVML_GPM_METRIC_SM_UTIL,
    "SM occupancy": nvml.NVML_GPM_METRIC_SM_OCCUPANCY,
    "tensor activity": nvml.NVML_GPM_METRIC_ANY_TENSOR_UTIL,
    "memory bandwidth": nvml.NVML_GPM_METRIC_DRAM_BW_UTIL,
}

# NVML wants more than 0.1 s between two samples.
_SHORTEST_S = 0.25


class Window:
    """The time since a GPU's counters, or a MIG instance's, were sampled. Raises NVMLError."""

    def __init__(self, gpu: Any, instance: int | None) -> None:
        if not nvml.nvmlGpmQueryDeviceSupport(gpu).isSupportedDevice:
            raise nvml.NVMLError(nvml.NVML_ERROR_NOT_SUPPORTED)
        self._gpu = gpu
        self._instance = instance
        self._start = self._sample()

    def too_short_by_s(self) -> float:
        return max(0.0, self._sampled_s + _SHORTEST_S - time.monotonic())

    def advance(self) -> dict[Gauge, tuple[int, float]]:
        """Each gauge's status and percentage over this window. The next one starts now."""
        start, self._start = self._start, self._sample()
        try:
            request = nvml.c_nvmlGpmMetricsGet_t(
                version=nvml.NVML_GPM_METRICS_GET_VERSION,
                numMetrics=len(_METRICS),
                sample1=start,
                sample2=self._start,
            )
            for metric, number in zip(request.metrics, _METRICS.values(), strict=False):
                metric.metricId = number
            nvml.nvmlGpmMetricsGet(request)
        finally:
            _free(start)
        answers = zip(_METRICS, request.metrics, strict=False)
        return {gauge: (metric.nvmlReturn, metric.value) for gauge, metric in answers}

    def close(self) -> None:
        _free(self._start)

    def _sample(self) -> Any:
        sample = nvml.nvmlGpmSampleAlloc()
        try:
            if self._instance is None:
                nvml.nvmlGpmSampleGet(self._gpu, sample)
            else:
                nvml.nvmlGpmMigSampleGet(self._gpu, self._instance, sample)
        except nvml.NVMLError:
            _free(sample)
            raise
        self._sampled_s = time.monotonic()
        return sample


def _free(sample: Any) -> None:
    with suppress(nvml.NVMLError):
        nvml.nvmlGpmSampleFree(sample)
