"""Many short processes and kernel names pass through one collector.

`python -m benchmarks.collector` does the same with 2,000 processes and 100,000 names.
"""

import functools
import gc
import os
import sys
import tracemalloc
from collections import defaultdict
from contextlib import asynccontextmanager

import trio
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

import telemetry
from telemetry.collector import recent_tapes
from telemetry.collector.directory import segment_paths
from telemetry.collector.station import take_station
from telemetry.config import load_settings
from telemetry.exporters import flight_recorder
from telemetry.exporters.metrics.points import KERNEL_SLOTS, Point
from telemetry.names import demangler
from telemetry.service import Service
from tests.export import decode
from tests.export.batches import until

NAMES = KERNEL_SLOTS + 10

# Forking spares each workload Python's start.
WORKLOADS = f"""
import os, sys
from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

for _ in range(int(sys.argv[1])):
    if os.fork() == 0:
        gpu = SyntheticGpu.start()
        queue, now = gpu.open_queue(), boot_ns()
        for number in range({NAMES}):
            gpu.launch(gpu.op(b"k_%d_%d" % (os.getpid(), number)), queue, now, now, now + 1)
        os._exit(0)
    os.wait()
"""


@asynccontextmanager
async def collecting(directory, receiver):
    """Yields a function that runs workloads, and returns once the collector is done with them."""

    async def pass_through(processes):
        environment = os.environ | {
            "GPUTAP_DIR": str(directory),
            "GPUTAP_LEVEL": "full",
            "GPUTAP_SEGMENT_MIB": "1",
        }
        await trio.run_process([sys.executable, "-c", WORKLOADS, str(processes)], env=environment)
        await until(lambda: not segment_paths(directory))

    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_METRIC_EXPORT_INTERVAL": "1000"}
    service = Service(directory, load_settings({}, variables), [])
    with take_station(directory) as listener:
        async with trio.open_nursery() as nursery:
            await nursery.start(service.run, listener)
            try:
                yield pass_through
            finally:
                service.collector.stop()


def held_bytes():
    """What the collector's own code has allocated and keeps, but for caches of a fixed size."""
    for each in gc.get_objects():
        is_cache = isinstance(each, functools._lru_cache_wrapper)
        if is_cache and each.cache_info().maxsize and each.__module__.startswith("telemetry"):
            each.cache_clear()
    gc.collect()
    ours = tracemalloc.Filter(True, f"{telemetry.__path__[0]}/*")
    return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([ours]).traces)


def held_objects():
    """Finds leaks that are too small to weigh. The collector's own points come and go."""
    kinds = (type(each) for each in gc.get_objects() if type(each) is not Point)
    return sum(str(kind.__module__).startswith("telemetry") for kind in kinds)


def handles(directory):
    with open("/proc/self/maps") as maps:
        return len(os.listdir("/proc/self/fd")) + sum(str(directory) in line for line in maps)


async def test_memory_and_open_files_level_off(tmp_path, receiver, cleanup, monkeypatch):
    # So that these are full from the start.
    monkeypatch.setattr(demangler, "_MAX_KNOWN_BYTES", 4096)
    monkeypatch.setattr(recent_tapes, "_ENDED_BYTES", 64 << 10)
    monkeypatch.setattr(flight_recorder, "_MOST_ENDED", 4)
    async with collecting(tmp_path, receiver) as pass_through:
        await pass_through(5)  # So that nothing is left to import.
        tracemalloc.start()
        cleanup.callback(tracemalloc.stop)
        await pass_through(40)
        await pass_through(1)  # Each sender may still hold its last request.
        bytes_before, handles_before = held_bytes(), handles(tmp_path)
        objects_before = held_objects()
        await pass_through(60)
        await pass_through(1)

        # One process's last batch is some 10,000 bytes.
        assert held_bytes() - bytes_before < 60 * 1000
        assert held_objects() - objects_before < 30
        assert handles(tmp_path) - handles_before < 10  # Connections come and go.


def launches_by_process(bodies):
    """For each process, each export's launches by kernel."""
    exports = defaultdict(list)
    for request in map(ExportMetricsServiceRequest.FromString, bodies):
        for each in request.resource_metrics:
            body = ExportMetricsServiceRequest(resource_metrics=[each]).SerializeToString()
            if counts := decode.counts(body, "gputap.kernel.launches", "gputap.kernel.name"):
                exports[decode.attributes(each.resource)["service.instance.id"]].append(counts)
    return exports


async def test_series_stop_after_a_last_export_in_which_the_overflow_adds_up(tmp_path, receiver):
    async with collecting(tmp_path, receiver) as pass_through:
        await pass_through(10)
        early = launches_by_process(receiver.accepted("metrics"))
        await pass_through(10)

    everything = launches_by_process(receiver.accepted("metrics"))
    assert (len(early), len(everything)) == (10, 20)
    assert {process: everything[process] for process in early} == early
    for exports in everything.values():
        last_values = {name: count for export in exports for name, count in export.items()}
        assert sum(last_values.values()) == NAMES
        assert last_values["_OTHER"] > 0
        assert max(map(len, exports)) <= KERNEL_SLOTS + 1
