"""The flight recorder's events: each process's latest records, in memory that they all share."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from telemetry.greediest import oldest_of_greediest
from telemetry.native_hook.reader import SegmentReader
from telemetry.native_hook.tape import RECORD_BYTES, Tape

_ALL_RECORDS = (8 << 20) // RECORD_BYTES
_LEAST_RECORDS = 64  # One page.
_ENDED_BYTES, _ENDED_S = 4 << 20, 300
_BYTES_PER_NAME, _BYTES_PER_TAPE = 200, 4096  # Roughly, besides the text and the records.


@dataclass
class _Live:
    reader: SegmentReader
    name: Callable[[bytes], Tape]
    tenant: str
    capacity: int = 0


class _Ended(NamedTuple):
    tape: Tape
    tenant: str
    size: int
    until_s: float


class RecentTapes:
    """It is divided between tenants, and then between each one's processes."""

    def __init__(self) -> None:
        self._live: dict[str, _Live] = {}
        self._processes: Counter[str] = Counter()  # By tenant.
        self._ended: dict[str, _Ended] = {}  # Oldest first.
        self._ended_bytes = 0

    def add(
        self,
        instance_id: str,
        reader: SegmentReader,
        name: Callable[[bytes], Tape],
        tenant: str = "",
    ) -> None:
        """Before the first drain. `name` makes a tape of the reader's records."""
        live = self._live[instance_id] = _Live(reader, name, tenant)
        self._count(tenant, 1)
        self._resize(live)

    def retire(self, instance_id: str) -> None:
        """Before its reader is closed. Its last records are kept for a while."""
        live = self._live.pop(instance_id)
        self._count(live.tenant, -1)
        self._forget(instance_id)
        tape = _copy(live, min(live.capacity, _ENDED_BYTES // 2 // RECORD_BYTES))
        names = sum(_BYTES_PER_NAME + len(name) for _, name, _ in tape.ops.values())
        size, now_s = _BYTES_PER_TAPE + len(tape.records) + names, time.monotonic()
        if size <= _ENDED_BYTES:
            self._ended[instance_id] = _Ended(tape, live.tenant, size, now_s + _ENDED_S)
            self._ended_bytes += size
        while self._ended_bytes > _ENDED_BYTES:
            going = next(iter(self._ended))
            if now_s < self._ended[going].until_s:
                held = {key: (each.tenant, each.size) for key, each in self._ended.items()}
                going = oldest_of_greediest(held)
            self._forget(going)

    def tape_of(self, instance_id: str) -> Tape | None:
        """Its `missed` is 1 if there were older records. None for a process that is forgotten."""
        if live := self._live.get(instance_id):
            return _copy(live, live.capacity)
        ended = self._ended.get(instance_id)
        return ended.tape if ended and time.monotonic() < ended.until_s else None

    def _forget(self, instance_id: str) -> None:
        if ended := self._ended.pop(instance_id, None):
            self._ended_bytes -= ended.size

    def _count(self, tenant: str, change: int) -> None:
        before = self._parts(tenant)
        self._processes[tenant] += change
        if not self._processes[tenant]:
            del self._processes[tenant]
        if self._parts(tenant) != before:
            for live in self._live.values():
                self._resize(live)

    def _parts(self, tenant: str) -> int:
        """Powers of two, so that they seldom change."""
        counts = len(self._processes), self._processes[tenant]
        return 1 << sum(max(count - 1, 0).bit_length() for count in counts)

    def _resize(self, live: _Live) -> None:
        capacity = max(_ALL_RECORDS // self._parts(live.tenant), _LEAST_RECORDS)
        if capacity != live.capacity:
            live.capacity = capacity
            live.reader.keep_recent(capacity)


def _copy(live: _Live, most: int) -> Tape:
    records, has_forgotten = live.reader.recent(most)
    return replace(live.name(records), missed=int(has_forgotten)).as_far_as_named()
