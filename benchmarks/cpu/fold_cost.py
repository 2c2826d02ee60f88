"""What the collector spends to turn an event into metrics, beside the SDK's `histogram.record`.

Our side is the whole way from a full ring to a batch: validation, two histograms, time by kernel,
busy time, the choice of spans, and the Python that wraps them. Both run on one core.
"""

import os
import random
import time
from contextlib import closing

import trio
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from benchmarks.cpu import writer
from benchmarks.results import Comparison
from telemetry.collector.directory import segment_paths
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.segment_file import SegmentFile
from telemetry.names.demangler import Demangler

ROUNDS, EVENTS, SDK_EVENTS = 30, 80_000, 10_000


def sdk_recorder():
    reader = InMemoryMetricReader()
    histogram = MeterProvider([reader]).get_meter("benchmark").create_histogram("duration")
    durations = [random.uniform(0.25e-6, 16e-6) for _ in range(SDK_EVENTS)]
    attributes = {"hw.id": "GPU-benchmark"}

    def cost_ns():
        began = time.thread_time_ns()
        for duration in durations:
            histogram.record(duration, attributes)
        return (time.thread_time_ns() - began) / SDK_EVENTS

    return cost_ns


async def fold_cost_ns(totals, events_so_far):
    began = time.thread_time_ns()
    batch = await totals.next_batch(ended=False)
    spent = time.thread_time_ns() - began
    (gpu,) = batch.devices
    assert sum(gpu.kernel_duration.counts) == events_so_far, batch.lost
    return spent / EVENTS


def measure(program, scratch):
    sdk_cost_ns = sdk_recorder()
    for threads, who in ((1, "1 writer"), (2, "2 writers")):
        directory = scratch / f"fold-{threads}"
        ours, theirs = [], []
        with writer.running(program, directory) as burst:
            burst("launch", 1, 0)
            (path,) = segment_paths(directory)
            # Not the first writer's core, so the records have to travel as they would in use.
            cores = os.sched_getaffinity(0)
            os.sched_setaffinity(0, {max(cores)})
            with closing(SegmentFile(path, "slowest")) as segment:
                totals = ProcessTotals(segment.reader, segment.uid, {}, Demangler())
                for done in range(1, ROUNDS + 1):
                    theirs.append(sdk_cost_ns())
                    burst("launch", threads, EVENTS // threads)
                    ours.append(trio.run(fold_cost_ns, totals, done * EVENTS))
            os.sched_setaffinity(0, cores)
        yield Comparison(f"Event to metrics, {who}", ours, "SDK histogram.record", theirs, 100, 300)
