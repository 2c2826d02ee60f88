"""Records kept as the reader checked them, which become events only if somebody asks."""

import struct
from collections.abc import Container, Mapping, Sequence

from msgspec import Struct

from telemetry.events import Event, Launch, MemoryCall, QueueCall, WorkKind
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, reader_library

# A `gt_record` of segment format 1. Recordings hold these, so it is spelt out and cannot drift.
_RECORD = struct.Struct("<HHIQQQIIQQI4x")
RECORD_BYTES = _RECORD.size

_LONG_NS = reader_library().GT_LONG_SAMPLE_NS
_COMPUTE = ("kernel", "graph")
_QUEUE_CALLS = (c.GT_RECORD_QUEUE_CREATE, c.GT_RECORD_QUEUE_DESTROY)


class Tape(Struct, frozen=True):
    records: bytes
    ops: Mapping[int, tuple[WorkKind, str, str]]  # Kind, name and device id, by number.
    device_ids: Sequence[str]
    to_unix_ns: int
    missed: int = 0  # Records for which there was no room.

    def events(self, shared: Container[str] = ()) -> list[Event]:
        """Up to the first record of an op or device that has no name yet.

        Other processes were at work on the `shared` devices. Raises ValueError for a record that
        no reader would have let through.
        """
        events: list[Event] = []
        launch, ops, shift = c.GT_RECORD_LAUNCH, self.ops, self.to_unix_ns
        for row in _RECORD.iter_unpack(self.records):
            type_, device, queue, begin, end, size, op, weight, dispatch, complete, group = row
            if end < begin:
                raise ValueError("an event ends before it begins")
            if type_ == launch:
                if op not in ops:
                    break
                kind, name, device_id = ops[op]
                is_bound = device_id in shared and end - begin >= _LONG_NS and kind in _COMPUTE
                events.append(Launch(
                    kind, name, device_id, queue, dispatch and dispatch + shift,
                    begin + shift, end + shift, complete + shift, weight, size, group, is_bound,
                ))  # fmt: skip
            elif device >= len(self.device_ids):
                break
            elif type_ in _QUEUE_CALLS:
                created = type_ == c.GT_RECORD_QUEUE_CREATE
                when = (self.device_ids[device], begin + shift, end + shift)
                events.append(QueueCall("create" if created else "destroy", *when, queue))
            elif type_ in words.MEMORY_ACTIONS:
                when = (self.device_ids[device], begin + shift, end + shift)
                events.append(_memory_call(type_, when, size, detail=dispatch))
        return events


def _memory_call(type_: int, when: tuple[str, int, int], size: int, detail: int) -> MemoryCall:
    """`detail` is the word of a `gt_memory_detail` that holds its flags, kind and outcome."""
    flags, kind, outcome = detail & 0xFFFF_FFFF, detail >> 32 & 0xFF, detail >> 40 & 0xFF
    if kind not in words.MEMORY_KINDS:
        raise ValueError("an unknown kind of memory")
    return MemoryCall(
        words.MEMORY_ACTIONS[type_],
        *when,
        kind=words.MEMORY_KINDS[kind],
        bytes=size,
        properties=tuple(name for flag, name in words.MEMORY_PROPERTIES.items() if flags & flag),
        error=words.ALLOCATION_ERRORS.get(outcome),
    )
