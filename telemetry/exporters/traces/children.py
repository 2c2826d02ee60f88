"""Makes launches children of the application's spans, in the application's own traces."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from telemetry.events import Batch, Event, Launch, Parent
from telemetry.exporters.traces import EVENTS_PER_TRACE, Trace
from telemetry.exporters.traces.fair_shares import water_level

# At `spans: summary`. A process has a batch each second.
CHILDREN_PER_BATCH = 1000


def without_children(batch: Batch) -> Batch:
    return replace(batch, events=[e for e in batch.events if not _parent_of(e)])


def linked_traces(batch: Batch) -> Iterator[Trace]:
    families: defaultdict[tuple[bytes, bytes], list[Event]] = defaultdict(list)
    latest: dict[tuple[bytes, bytes], Parent] = {}
    for event in batch.events:
        if parent := _parent_of(event):
            ids = parent.trace_id, parent.span_id
            families[ids].append(event)
            latest[ids] = parent
    for ids, children in families.items():
        parent = latest[ids]
        for offset in range(0, len(children), EVENTS_PER_TRACE):
            events = children[offset : offset + EVENTS_PER_TRACE]
            yield Trace(
                batch.process, (0, 0), "", {}, None, events, batch.collectives, parent=parent
            )


def fair_part(traces: list[Trace], room: int) -> list[Trace]:
    """Every parent keeps its slowest child before any keeps a second."""
    sizes = [trace.spans for trace in traces]
    if sum(sizes) <= room:
        return traces
    share = int(water_level(sizes, room))
    spare = room - sum(min(size, share) for size in sizes)
    kept = []
    for trace in sorted(traces, key=lambda trace: max(map(_duration, trace.events)), reverse=True):
        extra = spare > 0 and trace.spans > share
        spare -= extra
        if trace.spans <= share + extra:
            kept.append(trace)
        elif share + extra and trace.parent:
            events = sorted(trace.events, key=_duration, reverse=True)[: share + extra]
            kept.append(replace(trace, events=events, parent=replace(trace.parent, partial=True)))
    return kept


def _parent_of(event: Event) -> Parent | None:
    return event.parent if type(event) is Launch else None


def _duration(event: Event) -> int:
    return event.end_ns - event.begin_ns
