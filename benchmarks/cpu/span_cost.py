"""What it costs to turn events into the bytes of an OTLP request, beside the stock SDK.

Both sides make the same spans on one core, and the run fails unless they decode to equal messages.
"""

import os
import random
import sys
import time

from msgspec.structs import replace

from benchmarks.cpu.stock_spans import StockEncoder, decoded, plan
from benchmarks.results import Comparison, print_table
from telemetry.events import Batch, Launch, Parent, Process
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.exporters.traces import EveryEvent
from telemetry.exporters.traces.children import linked_traces

ROUNDS, EVENTS, KERNELS, CHILDREN = 15, 4096, 300, 64

GPU = "GPU-5f0c7e1a-93b4-4c6d-8e2f-0a1b2c3d4e5f"
RESOURCE = {
    "service.name": "trainer",
    "service.instance.id": "0d9c1f6e-7a52-4b83-9c4d-e5f60718293a",
    "host.name": "node-17",
    "k8s.namespace.name": "research",
    "k8s.pod.name": "trainer-0",
    "process.executable.name": "python3",
    "process.pid": 4242,
}
PROCESS = Process(RESOURCE["service.instance.id"], "cuda", 4242, 0, "python3", 0, RESOURCE)


def steady_shape(rng, kernel):
    return 128 << kernel % 4


def ever_new_shape(rng, kernel):
    return rng.randrange(1, 2**30)


def make_batch(rng, blocks_of):
    """Kernels in random order, with names as long as PyTorch's, and times that are all new."""
    events, now = [], time.time_ns()
    for _ in range(EVENTS):
        kernel = rng.randrange(KERNELS)
        name = (
            f"void at::native::vectorized_elementwise_kernel<4, at::native::Functor{kernel}<float>,"
            " std::array<char*, 3ul>>(int, std::array<char*, 3ul>)"
        )
        begin = now + rng.randrange(1000, 9000)
        end = begin + rng.randrange(2000, 200_000)
        times = now, begin, end, end + 5000
        blocks = blocks_of(rng, kernel)
        # The reader too hands over one string for all of a kernel's launches.
        events.append(Launch("kernel", sys.intern(name), GPU, 7, *times, 1, blocks, 256))
        now = end
    return Batch(PROCESS, now, False, "full", "tracing", "", 0, 0, [], {}, events)


def under_roots(rng, batch):
    return list(EveryEvent().add(batch))


def under_the_application(rng, batch):
    """Its spans differ in how much they launched."""
    events = []
    for offset in range(0, EVENTS, CHILDREN):
        parent = Parent(rng.randbytes(16), rng.randbytes(8), rng.randrange(CHILDREN, 10_000), True)
        events += (replace(each, parent=parent) for each in batch.events[offset:][:CHILDREN])
    return list(linked_traces(replace(batch, events=events)))


def timed(encode, inputs, spans):
    began = time.thread_time_ns()
    bodies = [encode(each) for each in inputs]
    return bodies, (time.thread_time_ns() - began) / spans


def compare(what, blocks_of, traces_of):
    rng, stock = random.Random(1), StockEncoder(RESOURCE)
    comparison = Comparison(what, [], "SDK span and encoder", [], target=50, goal=100)
    for _ in range(ROUNDS):
        traces = traces_of(rng, make_batch(rng, blocks_of))
        spans = sum(trace.spans for trace in traces)
        ours, our_ns = timed(lambda trace: encode_trace(trace).body, traces, spans)
        # Afterwards, since planning would warm our caches.
        plans = [plan(trace) for trace in traces]
        theirs, their_ns = timed(lambda each: stock.encode(*each), plans, spans)
        if [*map(decoded, ours)] != [*map(decoded, theirs)]:
            sys.exit("our spans differ from the SDK's")
        comparison.ours_ns.append(our_ns)
        comparison.peer_ns.append(their_ns)
    return comparison


def measure():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    comparisons = [
        compare(f"Span to OTLP bytes, {KERNELS} kernels", steady_shape, under_roots),
        compare("The same, each launch of a new size", ever_new_shape, under_roots),
        compare(
            f"The same, {CHILDREN} under each application span",
            ever_new_shape,
            under_the_application,
        ),
    ]
    os.sched_setaffinity(0, cores)
    return comparisons


if __name__ == "__main__":
    print_table(measure())
