"""Ended processes whose final totals the backend does not have yet."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import trio

from telemetry.exporters.otlp.endpoint import Backoff
from telemetry.exporters.otlp.process_metrics import ProcessMetrics

# Any beyond these wait compressed, at some 15 kB each.
MAX_UNPACKED = 32
MAX_WAITING_BYTES = 32 * 2**20
# A backend that takes others' points, but refuses these so often and for so long, never will.
MAX_STRIKES = 10
LEAST_PATIENCE_S = 3600

_BOOKKEEPING_BYTES = 1500
_UNPACKED_BYTES = 128 * 2**10

_log = logging.getLogger("gputap")


@dataclass
class _Waiting:
    process: ProcessMetrics
    since: float
    size: int = 0
    strikes: int = 0
    points_sent: int | None = None  # By the whole exporter, at its last refusal.


class EndedQueue:
    """A refusal is seldom about the data: a token expires, or a proxy answers 500. So refused
    totals are offered again, one process at a time and ever more slowly while that lasts.
    """

    def __init__(self, on_overflow: Callable[[ProcessMetrics], None]) -> None:
        self._on_overflow = on_overflow
        # All by instance id. One that is being sent is in neither queue.
        self._all: dict[str, _Waiting] = {}
        self._fresh: dict[str, _Waiting] = {}
        self._refused: dict[str, _Waiting] = {}
        self._bytes: Counter[str] = Counter()  # By tenant.
        self._backoff = Backoff()
        self._not_before = 0.0
        self._warned = False

    @property
    def has_fresh(self) -> bool:
        return bool(self._fresh)

    @property
    def has_refused(self) -> bool:
        return bool(self._refused)

    @property
    def next_offer_at(self) -> float:
        return self._not_before if self._refused else math.inf

    def add(self, process: ProcessMetrics) -> None:
        waiting = self._all.setdefault(process.instance_id, _Waiting(process, trio.current_time()))
        self._enqueue(waiting, self._fresh)

    def take_fresh(self, most: int) -> list[ProcessMetrics]:
        return [self._fresh.pop(name).process for name in list(islice(self._fresh, most))]

    def take_refused(self) -> tuple[ProcessMetrics, float]:
        """Also returns how long it has waited."""
        waiting = self._refused.pop(next(iter(self._refused)))
        return waiting.process, trio.current_time() - waiting.since

    def try_later(self, process: ProcessMetrics, points_sent: int) -> bool:
        """Returns False if it is past hope. `points_sent` tells whether others are taken."""
        waiting, now = self._all[process.instance_id], trio.current_time()
        if waiting.points_sent is not None or not self._refused:
            self._not_before = now + self._backoff.next_s()
        waiting.strikes += waiting.points_sent not in (None, points_sent)
        waiting.points_sent = points_sent
        if waiting.strikes >= MAX_STRIKES and now - waiting.since >= LEAST_PATIENCE_S:
            return False
        self._enqueue(waiting, self._refused)
        return True

    def remove(self, process: ProcessMetrics) -> None:
        waiting = self._all.pop(process.instance_id)
        self._dequeue(process)
        self._bytes -= Counter({process.tenant: waiting.size})
        if waiting.points_sent is not None and not process.refused:
            self._backoff = Backoff()

    def _enqueue(self, waiting: _Waiting, queue: dict[str, _Waiting]) -> None:
        process = waiting.process
        self._dequeue(process)
        queue[process.instance_id] = waiting
        if len(self._all) > MAX_UNPACKED:
            process.pack()
        size = _BOOKKEEPING_BYTES + (len(process.packed) or _UNPACKED_BYTES)
        self._bytes[process.tenant] += size - waiting.size
        waiting.size = size
        while self._bytes.total() > MAX_WAITING_BYTES and (unlucky := self._next_to_go(process)):
            self.remove(unlucky)
            self._on_overflow(unlucky)
            if not self._warned:
                self._warned = True
                _log.warning(
                    "the totals of %d ended processes wait for the backend, so any more are given "
                    "up; if it takes no metrics, set OTEL_METRICS_EXPORTER=none",
                    len(self._all),
                )

    def _next_to_go(self, newcomer: ProcessMetrics) -> ProcessMetrics | None:
        """The latest of the tenant that has the most waiting."""
        ((tenant, _),) = self._bytes.most_common(1)
        if tenant == newcomer.tenant:
            is_queued = newcomer.instance_id in self._all and not newcomer.sending
            return newcomer if is_queued else None
        queued = (
            each.process for q in (self._fresh, self._refused) for each in reversed(q.values())
        )
        return next((each for each in queued if each.tenant == tenant and not each.sending), None)

    def _dequeue(self, process: ProcessMetrics) -> None:
        self._fresh.pop(process.instance_id, None)
        self._refused.pop(process.instance_id, None)
