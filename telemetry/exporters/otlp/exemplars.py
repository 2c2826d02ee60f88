"""Chooses the spans of an exported trace that its process's histograms will point at."""

import heapq
from collections.abc import Iterator

from telemetry.events import Launch
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.point_board import Sighting
from telemetry.exporters.metrics.points import Exemplar
from telemetry.exporters.otlp.encode_spans import ids_of_child
from telemetry.exporters.traces import Trace
from telemetry.exporters.traces.summaries import SLOWEST


def exemplars_of(trace: Trace) -> Iterator[Sighting]:
    kernels = (e for e in trace.events if isinstance(e, Launch) and e.kind == "kernel")
    slowest = heapq.nlargest(SLOWEST["kernel"], kernels, key=lambda e: e.end_ns - e.begin_ns)
    for kernel in slowest:
        ids = ids_of_child(trace, kernel)
        samples = {instruments.KERNEL_DURATION: kernel.end_ns - kernel.begin_ns}
        if kernel.dispatch_ns:
            samples[instruments.QUEUE_DELAY] = kernel.begin_ns - kernel.dispatch_ns
        for instrument, ns in samples.items():
            yield instrument, kernel.device_id, Exemplar(ns / 1e9, kernel.end_ns, *ids)
