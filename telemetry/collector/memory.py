"""Bounds what guests' processes together take of the collector's memory."""

from collections import Counter
from collections.abc import Callable

MAX_BYTES = 384 << 20

# What each takes in the collector and its exporters, as measured, and a little more.
PROCESS_BYTES, DEVICE_BYTES, KIND_BYTES, COUNTER_BYTES = 96 << 10, 24 << 10, 2560, 640
COPIES_OF_A_NAME = 2  # Both as the hook gave it, and as it is shown.


class EvictedError(Exception):
    pass


class Memory:
    """When it is full, the team that has the most loses its heaviest process."""

    def __init__(self) -> None:
        self._total = 0
        self._teams: Counter[str] = Counter()
        self._shares: dict[Share, int] = {}

    def admits(self, team: str) -> bool:
        """A process that waits its turn loses no totals, so that comes before any eviction."""
        return self._total < MAX_BYTES * 3 // 4 or self._teams[team] < max(self._teams.values())

    def weigh(self, share: "Share", size: int) -> None:
        """In place of what it had. That may evict any share, this one too."""
        if share.is_evicted or self._shares.get(share) == size:
            return
        self.leave(share)
        self._shares[share] = size
        self._teams[share.team] += size
        self._total += size
        while self._total > MAX_BYTES:
            team = max(self._teams, key=self._teams.__getitem__)
            of_team = (each for each in self._shares if each.team == team)
            heaviest = max(of_team, key=self._shares.__getitem__)
            self.leave(heaviest)
            heaviest.is_evicted = True
            heaviest.wake()

    def leave(self, share: "Share") -> None:
        if size := self._shares.pop(share, 0):
            self._total -= size
            self._teams[share.team] -= size
            if not self._teams[share.team]:
                del self._teams[share.team]


class Share:
    """One process's. With no `memory`, it is not bounded."""

    def __init__(
        self, memory: Memory | None = None, team: str = "", wake: Callable[[], None] = lambda: None
    ) -> None:
        self.team, self.wake = team, wake
        self.is_evicted = False
        self._memory = memory

    def weigh(self, size: int) -> None:
        if self._memory:
            self._memory.weigh(self, size)

    def check(self) -> None:
        if self.is_evicted:
            raise EvictedError

    def close(self) -> None:
        if self._memory:
            self._memory.leave(self)
