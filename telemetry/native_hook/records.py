"""Records that the native reader has checked, as Python's own values."""

from collections.abc import Mapping, Sequence
from typing import Any

from telemetry.events import Event, Launch, MemoryCall, Parent, QueueCall, WorkKind
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, ffi
from telemetry.native_hook.layouts import layout_of

# An op's kind, name and device id.
OpLabel = tuple[WorkKind, str, str]

_RECORD = layout_of(
    "struct gt_record",
    "type queue_id begin_ns end_ns size "
    "launch.op launch.weight launch.dispatch_ns launch.complete_ns launch.group_size "
    "launch.parent",
)


def events_of(
    harvest: Any, ops: Mapping[int, OpLabel], device_ids: Sequence[str], to_unix_ns: int
) -> list[Event]:
    events: list[Event] = []
    launch = c.GT_RECORD_LAUNCH
    parents = [None, *(_parent_of(harvest.parents[i]) for i in range(harvest.parent_count))]
    rows = _RECORD.iter_unpack(ffi.buffer(harvest.records, harvest.record_count * _RECORD.size))
    for record_type, queue, begin, end, size, op, weight, dispatch, complete, group, parent in rows:
        if record_type == launch:
            kind, name, device_id = ops[op]
            event: Event = Launch(
                kind, name, device_id, queue, dispatch and dispatch + to_unix_ns,
                begin + to_unix_ns, end + to_unix_ns, complete + to_unix_ns, weight, size, group,
                False, parents[parent],
            )  # fmt: skip
        else:
            record = harvest.records[len(events)]
            event = _call_of(record, device_ids[record.device], to_unix_ns)
        events.append(event)
    return events


def _parent_of(found: Any) -> Parent:
    ids, launches = ffi.buffer(ffi.addressof(found, "entry")), found.entry.launches
    return Parent(ids[:16], ids[16:24], launches, partial=found.children < launches)


def _call_of(record: Any, device_id: str, to_unix_ns: int) -> MemoryCall | QueueCall:
    begin_ns, end_ns = record.begin_ns + to_unix_ns, record.end_ns + to_unix_ns
    if record.type in (c.GT_RECORD_QUEUE_CREATE, c.GT_RECORD_QUEUE_DESTROY):
        created = record.type == c.GT_RECORD_QUEUE_CREATE
        return QueueCall(
            "create" if created else "destroy", device_id, begin_ns, end_ns, record.queue_id
        )
    detail = record.memory
    return MemoryCall(
        action=words.MEMORY_ACTIONS[record.type],
        device_id=device_id,
        begin_ns=begin_ns,
        end_ns=end_ns,
        kind=words.MEMORY_KINDS[detail.kind],
        bytes=record.size,
        properties=tuple(
            name for flag, name in words.MEMORY_PROPERTIES.items() if detail.flags & flag
        ),
        error=words.ALLOCATION_ERRORS.get(detail.outcome),
    )
