"""The flight recorder's events: each process's latest records, in memory that they all share."""

import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from telemetry.native_hook.reader import SegmentReader
from telemetry.native_hook.tape import RECORD_BYTES, Tape

_ALL_RECORDS = (8 << 20) // RECORD_BYTES
_LEAST_RECORDS = 64  # One page.
_ENDED_BYTES, _ENDED_S = 4 << 20, 300
_BYTES_PER_NAME, _BYTES_PER_TAPE = 200, 4096  # Roughly, besides the text and the records.


class _Ended(NamedTuple):
    tape: Tape
    size: int
    until_s: float


class RecentTapes:
    def __init__(self) -> None:
        self._live: dict[str, tuple[SegmentReader, Callable[[bytes], Tape]]] = {}
        self._capacity = _ALL_RECORDS
        self._ended: dict[str, _Ended] = {}  # Oldest first.
        self._ended_bytes = 0

    def add(self, instance_id: str, reader: SegmentReader, name: Callable[[bytes], Tape]) -> None:
        """Before the first drain. `name` makes a tape of the reader's records."""
        self._live[instance_id] = reader, name
        self._share_out()
        reader.keep_recent(self._capacity)

    def retire(self, instance_id: str) -> None:
        """Before its reader is closed. Its last records are kept for a while."""
        tape = self._copy(instance_id, min(self._capacity, _ENDED_BYTES // 2 // RECORD_BYTES))
        del self._live[instance_id]
        self._share_out()
        self._forget(instance_id)
        names = sum(_BYTES_PER_NAME + len(name) for _, name, _ in tape.ops.values())
        size = _BYTES_PER_TAPE + len(tape.records) + names
        if size <= _ENDED_BYTES:
            self._ended[instance_id] = _Ended(tape, size, time.monotonic() + _ENDED_S)
            self._ended_bytes += size
        while self._ended_bytes > _ENDED_BYTES:
            self._forget(next(iter(self._ended)))

    def tape_of(self, instance_id: str) -> Tape | None:
        """Its `missed` is 1 if there were older records. None for a process that is forgotten."""
        if instance_id in self._live:
            return self._copy(instance_id, self._capacity)
        ended = self._ended.get(instance_id)
        return ended.tape if ended and time.monotonic() < ended.until_s else None

    def _copy(self, instance_id: str, most: int) -> Tape:
        reader, name = self._live[instance_id]
        records, has_forgotten = reader.recent(most)
        return replace(name(records), missed=int(has_forgotten)).as_far_as_named()

    def _forget(self, instance_id: str) -> None:
        if ended := self._ended.pop(instance_id, None):
            self._ended_bytes -= ended.size

    def _share_out(self) -> None:
        shares = 1 << max(len(self._live) - 1, 0).bit_length()
        capacity = max(_ALL_RECORDS // shares, _LEAST_RECORDS)
        if capacity != self._capacity:
            self._capacity = capacity
            for reader, _ in self._live.values():
                reader.keep_recent(capacity)
