"""Records kept as the reader checked them, which become events only if somebody asks."""

import struct
from collections.abc import Container, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from telemetry.events import COMPUTE, Event, Launch, MemoryCall, QueueCall, WorkKind
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, reader_library

# A `gt_record` of segment format 1. Recordings hold these, so it is spelt out and cannot drift.
_RECORD = struct.Struct("<HHIQQQIIQQI4x")
_SUBJECT = struct.Struct("<HH28xI28x")  # Its type, device and op.
RECORD_BYTES = _RECORD.size
_PART_BYTES = 4096 * RECORD_BYTES

_LONG_NS = reader_library().GT_LONG_SAMPLE_NS
_QUEUE_CALLS = (c.GT_RECORD_QUEUE_CREATE, c.GT_RECORD_QUEUE_DESTROY)


class Tape(Struct, frozen=True):
    records: bytes
    ops: Mapping[int, tuple[WorkKind, str, str]]  # Kind, name and device id, by number.
    device_ids: Sequence[str]
    to_unix_ns: int
    missed: int = 0  # At least so many more records found no room.

    def as_far_as_named(self) -> "Tape":
        """Up to the first record of an op or device that has no name yet, with no other names."""
        launch, ops, count = c.GT_RECORD_LAUNCH, {}, 0
        for type_, device, op in _SUBJECT.iter_unpack(self.records):
            if type_ == launch and op in self.ops:
                ops[op] = self.ops[op]
            elif type_ == launch or device >= len(self.device_ids):
                break
            count += 1
        return replace(self, records=self.records[: count * RECORD_BYTES], ops=ops)

    def first_and_last_end_ns(self) -> tuple[int, int]:
        """Zeros if it is empty."""
        if not self.records:
            return 0, 0
        ends = memoryview(self.records).cast("Q")[2 :: RECORD_BYTES // 8]
        return min(ends) + self.to_unix_ns, max(ends) + self.to_unix_ns

    def parts(self) -> Iterator["Tape"]:
        """Small ones, since events take several times the memory of records."""
        for at in range(0, len(self.records), _PART_BYTES):
            yield replace(self, records=self.records[at : at + _PART_BYTES])

    def events(self, shared: Container[str] = ()) -> list[Event]:
        """Other processes were at work on the `shared` devices.

        Raises ValueError or LookupError for a record that is not valid, or has no name.
        """
        if len(self.records) % RECORD_BYTES:
            raise ValueError("part of a record")
        events: list[Event] = []
        launch, ops, shift = c.GT_RECORD_LAUNCH, self.ops, self.to_unix_ns
        for row in _RECORD.iter_unpack(self.records):
            type_, device, queue, begin, end, size, op, weight, dispatch, complete, group = row
            if end < begin:
                raise ValueError("an event ends before it begins")
            if type_ == launch:
                kind, name, device_id = ops[op]
                is_bound = device_id in shared and end - begin >= _LONG_NS and kind in COMPUTE
                events.append(Launch(
                    kind, name, device_id, queue, dispatch and dispatch + shift,
                    begin + shift, end + shift, complete + shift, weight, size, group, is_bound,
                ))  # fmt: skip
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
