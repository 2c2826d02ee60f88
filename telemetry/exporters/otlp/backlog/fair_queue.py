"""A bounded queue that several processes share, and in which none can crowd out the others."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Struct

Item = TypeVar("Item")


class _Entry(Struct, Generic[Item], frozen=True, gc=False):
    item: Item
    owner: str
    size: int
    weight: int


class FairQueue(Generic[Item]):
    """Bounded both in bytes and by a count. An item weighs by the bound that it presses more."""

    def __init__(self, max_bytes: int, max_count: int) -> None:
        self.size = 0
        self.max_bytes = max_bytes
        self._max_count = max_count
        self._entries: OrderedDict[int, _Entry[Item]] = OrderedDict()  # By turn.
        self._turns: dict[str, list[int]] = {}  # These two: by owner.
        self._weights: Counter[str] = Counter()
        self._weight = 0
        self._last_turn = 0

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __iter__(self) -> Iterator[Item]:
        return (entry.item for entry in self._entries.values())

    @property
    def fullness(self) -> float:
        return self._weight / (self.max_bytes * self._max_count)

    def add(self, item: Item, owner: str, size: int, count: int = 1) -> None:
        """May overfill the queue, until `shed` is called."""
        weight = max(size * self._max_count, count * self.max_bytes)
        self._last_turn += 1
        self._entries[self._last_turn] = _Entry(item, owner, size, weight)
        self._turns.setdefault(owner, []).append(self._last_turn)
        self._weights[owner] += weight
        self._weight += weight
        self.size += size

    def oldest(self) -> Item:
        return next(iter(self))

    def pop(self) -> Item:
        return self._pop_oldest_of(next(iter(self._entries.values())).owner)

    def shed(self, spare_bytes: int = 0) -> list[Item]:
        """Drops the oldest items of owners that hold more than an equal share, until all fit."""
        limit = max(self.max_bytes - spare_bytes, 0) * self._max_count
        if self._weight <= limit:
            return []
        share = limit // len(self._turns)
        greedy = [(turns[0], o) for o, turns in self._turns.items() if self._weights[o] > share]
        heapq.heapify(greedy)
        dropped = []
        while self._weight > limit:
            _, owner = heapq.heappop(greedy)
            dropped.append(self._pop_oldest_of(owner))
            if self._weights[owner] > share:
                heapq.heappush(greedy, (self._turns[owner][0], owner))
        return dropped

    def _pop_oldest_of(self, owner: str) -> Item:
        entry = self._entries.pop(self._turns[owner].pop(0))
        self._weights[owner] -= entry.weight
        self._weight -= entry.weight
        self.size -= entry.size
        if not self._turns[owner]:
            del self._turns[owner], self._weights[owner]
        return entry.item
