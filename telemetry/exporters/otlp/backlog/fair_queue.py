"""A bounded queue in which no tenant can crowd out another, nor a process its fellows."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Struct

Item = TypeVar("Item")


_Owner = tuple[str, str]  # A tenant, and one of its processes.


class _Entry(Struct, Generic[Item], frozen=True, gc=False):
    item: Item
    owner: _Owner
    size: int
    weight: int


class FairQueue(Generic[Item]):
    """Bounded both in bytes and by a count. An item weighs by the bound that it presses more."""

    def __init__(self, max_bytes: int, max_count: int) -> None:
        self.size = 0
        self.max_bytes = max_bytes
        self._max_count = max_count
        self._entries: OrderedDict[int, _Entry[Item]] = OrderedDict()  # By turn.
        self._turns: dict[_Owner, list[int]] = {}  # These two: by owner.
        self._weights: Counter[_Owner] = Counter()
        self._weight = 0
        self._last_turn = 0

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Item]:
        return (entry.item for entry in self._entries.values())

    @property
    def fullness(self) -> float:
        return self._weight / (self.max_bytes * self._max_count)

    def add(self, item: Item, process: str, size: int, count: int = 1, tenant: str = "") -> None:
        """May overfill the queue, until `shed` is called."""
        owner, weight = (tenant, process), max(size * self._max_count, count * self.max_bytes)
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
        held: Counter[str] = Counter()
        for (tenant, _), weight in self._weights.items():
            held[tenant] += weight
        share, processes = limit // len(held), Counter(tenant for tenant, _ in self._turns)

        def is_greedy(owner: _Owner) -> bool:
            return held[owner[0]] > share and self._weights[owner] > share // processes[owner[0]]

        greedy = [(turns[0], owner) for owner, turns in self._turns.items() if is_greedy(owner)]
        heapq.heapify(greedy)
        dropped = []
        while self._weight > limit:
            turn, owner = heapq.heappop(greedy)
            if is_greedy(owner):
                held[owner[0]] -= self._entries[turn].weight
                dropped.append(self._pop_oldest_of(owner))
            if is_greedy(owner):
                heapq.heappush(greedy, (self._turns[owner][0], owner))
        return dropped

    def _pop_oldest_of(self, owner: _Owner) -> Item:
        entry = self._entries.pop(self._turns[owner].pop(0))
        self._weights[owner] -= entry.weight
        self._weight -= entry.weight
        self.size -= entry.size
        if not self._turns[owner]:
            del self._turns[owner], self._weights[owner]
        return entry.item
