"""Records and ops that the native reader has checked, as Python's own values.

There are thousands a second, so each is unpacked in one call rather than field by field.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from telemetry.events import Event, Launch, MemoryCall, Parent, QueueCall, WorkKind
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, ffi, reader_library
from telemetry.native_hook.readings import LongSamples, OpReading

# An op's kind, name and device id.
OpLabel = tuple[WorkKind, str, str]

_CODES = {"uint16_t": "H", "uint32_t": "I", "uint64_t": "Q", "double": "d"}
_NO_LONG_SAMPLES = LongSamples()


def _layout(name: str, fields: str) -> struct.Struct:
    """For these fields of a C struct, which must be in its order."""
    whole, codes = ffi.new(f"{name} *"), "="
    for path in (field.split(".") for field in fields.split()):
        code = _CODES[ffi.typeof(ffi.addressof(whole, *path)).item.cname]
        codes += f"{ffi.offsetof(name, *path) - struct.calcsize(codes)}x{code}"
    return struct.Struct(f"{codes}{ffi.sizeof(name) - struct.calcsize(codes)}x")


reader_library()  # Declares its structs.
_RECORD = _layout(
    "struct gt_record",
    "type queue_id begin_ns end_ns size "
    "launch.op launch.weight launch.dispatch_ns launch.complete_ns launch.group_size "
    "launch.parent",
)
_OP = _layout(
    "struct gt_op_harvest",
    "index totals.launches totals.bytes totals.promised totals.dropped "
    "timed timed_ns invalid others others_ns long_samples.count long_samples.sum_ns "
    "long_samples.longest_ns long_samples.others long_samples.others_ns favoured",
)


def ops_of(harvest: Any) -> list[OpReading]:
    rows = _OP.iter_unpack(ffi.buffer(harvest.ops, harvest.op_count * _OP.size))
    return [
        OpReading(
            number, launches, size, promised - dropped, timed, timed_ns, invalid, others, others_ns,
            LongSamples(longs, sum_ns, longest_ns, rest, rest_ns) if longs else _NO_LONG_SAMPLES,
            favoured,
        )
        for (
            number, launches, size, promised, dropped, timed, timed_ns, invalid, others, others_ns,
            longs, sum_ns, longest_ns, rest, rest_ns, favoured,
        ) in rows
    ]  # fmt: skip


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
