"""Keeps ended processes' final points until scrapers have had their chance."""

import math
from collections import Counter, OrderedDict
from collections.abc import Callable

import trio

from telemetry.exporters.metrics.points import series_of
from telemetry.exporters.prometheus.text import Source

# In this time, every scraper that comes once a minute or more often has come.
ROUND_S = 75.0
# For the first scraper. Prometheus looks back no further either.
PATIENCE_S = 300.0

_Queue = OrderedDict[str, tuple[float, Source]]  # By instance id: when it goes, soonest first.


class EndedProcesses:
    def __init__(self, max_series: int, on_gone: Callable[[str], None]) -> None:
        """`on_gone` is given the instance id of each as it goes, scraped or not."""
        self._max_series = max_series
        self._held: Counter[str] = Counter()  # Series, by tenant.
        self._tenants: dict[str, str] = {}  # By instance id.
        self._on_gone = on_gone
        self._waiting: _Queue = OrderedDict()
        self._shown: _Queue = OrderedDict()

    def __contains__(self, instance_id: str) -> bool:
        return instance_id in self._waiting or instance_id in self._shown

    @property
    def next_expiry(self) -> float:
        firsts = (next(iter(queue.values())) for queue in (self._waiting, self._shown) if queue)
        return min((until for until, _ in firsts), default=math.inf)

    def add(self, instance_id: str, tenant: str, source: Source) -> None:
        """Room is made at the cost of the tenant that holds the most."""
        self._held[tenant] += _series(source)
        while self._held.total() > self._max_series:
            ((greedy, _),) = self._held.most_common(1)
            its_own = (n for n in (*self._shown, *self._waiting) if self._tenants[n] == greedy)
            if not (oldest := next(its_own, None)):
                break
            self.drop(oldest)
        self._tenants[instance_id] = tenant
        self._waiting[instance_id] = trio.current_time() + PATIENCE_S, source

    def sources(self) -> dict[str, Source]:
        queues = (self._shown, self._waiting)
        return {name: source for queue in queues for name, (_, source) in queue.items()}

    def mark_shown(self, instance_id: str) -> None:
        if waiting := self._waiting.pop(instance_id, None):
            self._shown[instance_id] = trio.current_time() + ROUND_S, waiting[1]

    def drop(self, instance_id: str) -> None:
        for queue in (self._shown, self._waiting):
            if entry := queue.pop(instance_id, None):
                self._held -= Counter({self._tenants.pop(instance_id): _series(entry[1])})
                self._on_gone(instance_id)

    def expire(self) -> None:
        for queue in (self._shown, self._waiting):
            while queue and next(iter(queue.values()))[0] <= trio.current_time():
                self.drop(next(iter(queue)))


def _series(source: Source) -> int:
    return 1 + sum(series_of(point.value) for point in source.points)
