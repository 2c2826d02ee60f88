"""Sees every batch go by, and tells from that how the collector is doing."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import trio

from telemetry import faults
from telemetry.events import DORMANT_INTERVAL_S, Batch
from telemetry.exporters import vitals
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.vitals import Vitals

# No load delays every process's batch this long.
STUCK_S = 60.0


class SelfWatch:
    """Nothing here runs by itself. Use it under trio."""

    def __init__(
        self, resource: dict[str, str | int], delivery: Delivery | None, batch_interval_s: float
    ) -> None:
        self.phase: Literal["starting", "collecting", "stopping"] = "starting"
        self.channels: Sequence[trio.MemorySendChannel[Any]] = ()
        self.further_points: Callable[[], Iterable[Point]] = tuple
        self._resource = resource
        self._delivery = delivery
        self._batch_interval_s = batch_interval_s
        self._started_ns, self._started_at = time.time_ns(), trio.current_time()
        # By instance id: when its next batch is due, and its losses so far.
        self._running: dict[str, tuple[float, dict[str, int]]] = {}
        self._lost: Counter[str] = Counter()
        self._heard_at = self._started_at

    def add(self, batch: Batch) -> None:
        instance_id, self._heard_at = batch.process.instance_id, trio.current_time()
        _, before = self._running.pop(instance_id, (0.0, batch.lost_earlier))
        for cause, count in batch.lost.items():
            self._lost[cause] += max(count - before.get(cause, 0), 0)
        if not batch.ended:
            interval_s = DORMANT_INTERVAL_S if batch.is_dormant else self._batch_interval_s
            self._running[instance_id] = self._heard_at + interval_s, batch.lost

    def trouble(self) -> str | None:
        """What only a restart would mend. That is never a backend, nor any one workload."""
        silent_s = trio.current_time() - self._heard_at
        if self._running and silent_s > STUCK_S:
            return f"stuck: no process has been read for {silent_s:.0f} s"
        return None

    def vitals(self) -> Vitals:
        spans = self._delivery.spans if self._delivery else None
        return Vitals(
            self._resource,
            self._started_ns,
            time.time_ns(),
            list(self._points()),
            list(vitals.span_points(spans)) if spans else [],
            spans.since_ns if spans else 0,
        )

    def _points(self) -> Iterator[Point]:
        now = trio.current_time()
        due_at = min((due_at for due_at, _ in self._running.values()), default=now)
        depths = (channel.statistics().current_buffer_used for channel in self.channels)
        yield from vitals.usage_points()
        yield Point(vitals.UPTIME, {}, now - self._started_at)
        yield Point(vitals.LAG, {}, max(now - due_at, 0.0))
        yield Point(vitals.PROCESSES, {}, len(self._running))
        yield Point(vitals.BATCHES_WAITING, {}, sum(depths))
        yield Point(vitals.FAULTS, {}, faults.count())
        for cause, count in self._lost.items():
            yield Point(vitals.EVENTS_LOST, {"gputap.loss.cause": cause}, count)
        if self._delivery:
            yield from vitals.delivery_points(self._delivery)
        yield from self.further_points()
