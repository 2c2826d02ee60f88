"""Records that the native reader has checked, as events."""

from collections.abc import Mapping
from typing import Any

from telemetry.events import Launch, MemoryCall, QueueCall, WorkKind
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c

# An op's kind, name and device id.
OpLabel = tuple[WorkKind, str, str]


def launch_of(record: Any, ops: Mapping[int, OpLabel], to_unix_ns: int) -> Launch:
    detail = record.launch
    dispatch_ns = detail.dispatch_ns
    return Launch(
        *ops[detail.op],
        record.queue_id,
        dispatch_ns and dispatch_ns + to_unix_ns,
        record.begin_ns + to_unix_ns,
        record.end_ns + to_unix_ns,
        detail.complete_ns + to_unix_ns,
        detail.weight,
        record.size,
        detail.group_size,
    )


def call_of(record: Any, device_id: str, to_unix_ns: int) -> MemoryCall | QueueCall:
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
