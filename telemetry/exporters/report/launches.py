"""The launches of the timeline, in bounded memory.

A lane that grows too large keeps every launch of one window of time in two, then in four, and so
on. So what is left is still the true sequence, and of the same moments in every lane.
"""

import struct
from array import array
from collections.abc import Iterator
from operator import sub

from msgspec import Struct

from telemetry.events import Launch

MOST_LAUNCHES = 1_500_000
# A row. `wait` is 0 if it is unknown, and otherwise 1 more than the time in the queue.
COLUMNS = ("begin", "duration", "name", "weight", "wait", "size", "threads", "bounded")

_ROW = struct.Struct(f"={len(COLUMNS)}Q")
_WINDOW_BITS = 27  # Of nanoseconds: 134 ms.
_LAUNCHES_PER_FOLD = 16  # What one costs, in memory and on the page.
_NO_WINDOW = 1 << 40  # A stride beyond any time.


class Fold(Struct, gc=False):
    """Neighbouring launches that are no longer kept one by one."""

    begin: int
    end: int
    launches: int
    time: int
    longest: int
    longest_name: int

    def absorb(self, other: "Fold") -> None:
        self.launches += other.launches
        self.time += other.time
        if other.begin < self.begin:
            self.begin = other.begin
        if other.end > self.end:
            self.end = other.end
        if other.longest > self.longest:
            self.longest, self.longest_name = other.longest, other.longest_name


class Lane:
    def __init__(self) -> None:
        self.folds: dict[int, Fold] = {}
        self._rows = bytearray()
        self._stride = 1

    @property
    def kept(self) -> int:
        return len(self._rows) // _ROW.size

    @property
    def cost(self) -> int:
        return self.kept + _LAUNCHES_PER_FOLD * len(self.folds)

    def add(self, launch: Launch, name: int) -> None:
        """Raises struct.error for a time that no clock gives."""
        begin, dispatch = launch.begin_ns, launch.dispatch_ns
        duration = launch.end_ns - begin
        if self._stride == 1 or self._keeps(begin):
            wait = begin - dispatch + 1 if 0 < dispatch <= begin else 0
            self._rows += _ROW.pack(
                begin, duration, name, launch.weight, wait,
                launch.size, launch.block_size, launch.upper_bound,
            )  # fmt: skip
        else:
            self._fold(Fold(begin, begin + duration, 1, duration, duration, name))

    def thin(self) -> None:
        self._stride *= 2
        folds, self.folds = self.folds, {}
        for fold in folds.values():
            self._fold(fold)
        rows, self._rows = self._rows, bytearray()
        for row in _ROW.iter_unpack(rows):
            begin, duration, name = row[:3]
            if self._keeps(begin):
                self._rows += _ROW.pack(*row)
            else:
                self._fold(Fold(begin, begin + duration, 1, duration, duration, name))

    def earliest(self) -> int:
        begins = memoryview(self._rows).cast("Q")[:: len(COLUMNS)]
        return min([*(fold.begin for fold in self.folds.values()), *begins])

    def columns(self, origin_ns: int) -> Iterator["array[int]"]:
        """In order of time. Each begin counts from the one before, which compresses well."""
        table = memoryview(self._rows).cast("Q")
        order = sorted(range(self.kept), key=table[:: len(COLUMNS)].__getitem__)
        for index in range(len(COLUMNS)):
            column = array("Q", map(table[index :: len(COLUMNS)].__getitem__, order))
            yield column if index else array("Q", map(sub, column, [origin_ns, *column]))

    def _keeps(self, begin: int) -> bool:
        return (begin >> _WINDOW_BITS) % self._stride == 0 and self._stride < _NO_WINDOW

    def _fold(self, fold: Fold) -> None:
        there = self.folds.setdefault((fold.begin >> _WINDOW_BITS) // self._stride, fold)
        if there is not fold:
            there.absorb(fold)


class Lanes:
    """Keeps all lanes together within the bound, at the cost of the largest."""

    def __init__(self, most: int = MOST_LAUNCHES) -> None:
        self.all: list[Lane] = []
        self._most = self._room = most

    def open(self) -> Lane:
        self.all.append(Lane())
        return self.all[-1]

    def make_room_after(self, launches: int) -> None:
        # Adding up the lanes is dear, so it waits until the worst case could have come about.
        self._room -= launches * _LAUNCHES_PER_FOLD
        if self._room >= 0:
            return
        cost = sum(lane.cost for lane in self.all)
        while cost > self._most:
            lane = max(self.all, key=lambda lane: lane.cost)
            if (before := lane.cost) <= 2 * _LAUNCHES_PER_FOLD:
                break
            lane.thin()
            cost += lane.cost - before
        self._room = self._most - cost
