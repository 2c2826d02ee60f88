"""Traces with a span of every kind, and every attribute."""

from typing import get_args

from msgspec.structs import replace

from telemetry.events import MemoryAction, MemoryCall, Parent, QueueCall, WorkKind
from telemetry.exporters.traces import EveryEvent
from telemetry.exporters.traces.children import linked_traces
from telemetry.exporters.traces.summaries import Summaries
from tests.export.batches import GPU, batch, busy_device, launch

_NAMES = {"kernel": "KERNEL", "graph": "ID", "copy": "DIRECTION", "fill": ""}


def every_trace():
    events = [launch(name=_NAMES[kind], kind=kind, upper_bound=True) for kind in get_args(WorkKind)]
    events += [
        MemoryCall(action, GPU, 1, 2, "KIND", 8, ("fine_grained",), "out_of_memory")
        for action in get_args(MemoryAction)
    ]
    events += [QueueCall(action, GPU, 1, 2, 3) for action in ("create", "destroy")]
    totals = batch(busy_device(), events=events, lost={"ring_full": 1}, ended=True)
    parent = Parent(b"\1" * 16, b"\1" * 8, 1)
    process = replace(totals.process, started_under=parent)
    totals = replace(totals, collectives=frozenset(["gemm", "KERNEL"]), process=process)
    children = linked_traces(batch(events=[launch(name="KERNEL", parent=parent)]))
    return [*EveryEvent().add(totals), *Summaries(5).add(totals), *children]
