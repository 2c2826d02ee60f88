"""Keeps each process's latest totals and the latest gauges, and sends them when they are due."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import trio
from msgspec.structs import replace

from telemetry.device_gauges import HostGauges
from telemetry.events import Batch, Delivery
from telemetry.exporters.otlp.encode_metrics import encode_gauges, encode_points
from telemetry.exporters.otlp.endpoint import Endpoint, GaveUpError
from telemetry.exporters.otlp.wire import Part, pack
from telemetry.exporters.points import ProcessPoints

MAX_ENDED_WAITING = 1024
_PROCESSES_PER_ROUND = 32
# Batches come about a second apart; one that is a little early must still count as due.
_SLACK_S = 0.25
# At the exit, for gauges that are on their way. The rest of the time is for the processes' totals.
_GAUGES_GRACE_S = 0.25


@dataclass
class _Process:
    latest: Batch
    due_at: float
    points: ProcessPoints = field(default_factory=ProcessPoints)
    spans_lost: Counter[str] = field(default_factory=Counter)
    accepted: bool = True  # The whole of its last export.

    def totals(self) -> Batch:
        return replace(self.latest, lost=self.latest.lost | self.spans_lost)


class MetricSender:
    """Totals are cumulative, so a newer batch replaces one that is waiting, and nothing is lost."""

    def __init__(
        self,
        interval_s: float,
        delivery: Delivery,
        on_safe: Callable[[str], None],
        await_spans: Callable[[], Awaitable[None]],
    ) -> None:
        self._interval_s = interval_s
        self._delivery = delivery
        self._on_safe = on_safe
        self._await_spans = await_spans
        # All by instance id. A process that is being sent is in neither queue.
        self._processes: dict[str, _Process] = {}
        self._due_ended: dict[str, _Process] = {}
        self._due_running: dict[str, _Process] = {}
        self._behind: set[str] = set()
        self._gauges: dict[str, HostGauges] = {}  # Unsent, by vendor.
        self._sending_gauges = trio.CancelScope()
        self._abandoned = 0
        self._closed = False
        self._sleeper = trio.lowlevel.ParkingLot()

    def put(self, batch: Batch) -> None:
        instance_id, now = batch.process.instance_id, trio.current_time()
        if instance_id not in self._processes:
            self._processes[instance_id] = _Process(batch, due_at=now)
        process = self._processes[instance_id]
        process.latest = replace(batch, events=[])
        self._behind.add(instance_id)
        if batch.ended:
            self._due_running.pop(instance_id, None)
            self._due_ended[instance_id] = process
            if len(self._due_ended) > MAX_ENDED_WAITING:
                self._forget(next(iter(self._due_ended)))
        elif now >= process.due_at:
            process.due_at = now + self._interval_s - _SLACK_S
            self._due_running[instance_id] = process
        self._count_pending()
        self._sleeper.unpark_all()

    def put_gauges(self, gauges: HostGauges) -> None:
        self._gauges[gauges.vendor] = gauges
        self._sleeper.unpark_all()

    def count_lost_spans(self, instance_id: str, cause: str, spans: int) -> None:
        if process := self._processes.get(instance_id):
            process.spans_lost[cause] += spans

    def close(self) -> None:
        """Makes all unsent totals due; `run` returns once they are sent."""
        self._closed = True
        self._gauges.clear()
        self._sending_gauges.deadline = trio.current_time() + _GAUGES_GRACE_S
        for instance_id in self._behind:
            if not self._processes[instance_id].latest.ended:
                self._due_running[instance_id] = self._processes[instance_id]
        self._sleeper.unpark_all()

    async def run(self, endpoint: Endpoint) -> None:
        while True:
            while not (self._due_ended or self._due_running or self._gauges):
                if self._closed:
                    return
                await self._sleeper.park()
            if self._due_ended or self._closed:
                await self._await_spans()  # No later export could count their losses.
            while processes := self._take_due():
                await self._send(endpoint, processes)
            await self._send_gauges(endpoint)

    def _take_due(self) -> dict[str, _Process]:
        # A share for each queue, so that neither can starve the other.
        return {
            instance_id: queue.pop(instance_id)
            for queue in (self._due_ended, self._due_running)
            for instance_id in list(islice(queue, _PROCESSES_PER_ROUND // 2))
        }

    async def _send(self, endpoint: Endpoint, processes: dict[str, _Process]) -> None:
        sending = {name: process.latest for name, process in processes.items()}
        totals = [(process, process.totals()) for process in processes.values()]
        parts = await trio.to_thread.run_sync(_encode, totals, abandon_on_cancel=True)
        spoiled = await self._deliver(endpoint, parts)
        for instance_id, process in processes.items():
            process.accepted = instance_id not in spoiled
            if process.accepted and process.latest is sending[instance_id]:
                self._behind.discard(instance_id)
                self._due_running.pop(instance_id, None)
            if sending[instance_id].ended:
                self._forget(instance_id)
                self._on_safe(instance_id)
        self._count_pending()

    async def _send_gauges(self, endpoint: Endpoint) -> None:
        """In requests of their own, so that a refusal of these costs no process its totals."""
        if self._gauges:
            hosts, self._gauges = self._gauges.values(), {}
            parts = (part for host in hosts for part in encode_gauges(host))
            with trio.CancelScope() as self._sending_gauges, suppress(GaveUpError):
                encoded = await trio.to_thread.run_sync(lambda: [*parts], abandon_on_cancel=True)
                await self._deliver(endpoint, encoded)

    async def _deliver(self, endpoint: Endpoint, parts: list[Part]) -> set[str]:
        """Returns the instance ids in the requests of which something was rejected."""
        spoiled: set[str] = set()
        for request in pack(parts):
            rejected = await endpoint.deliver(request)
            self._delivery.points_sent += sum(part.items for part in request) - rejected
            self._delivery.points_rejected += rejected
            if rejected:
                spoiled.update(part.instance_id for part in request)
        return spoiled

    def _forget(self, instance_id: str) -> None:
        self._abandoned += instance_id in self._behind
        self._behind.discard(instance_id)
        self._due_ended.pop(instance_id, None)
        self._processes.pop(instance_id, None)

    def _count_pending(self) -> None:
        self._delivery.processes_pending = len(self._behind) + self._abandoned


def _encode(totals: list[tuple[_Process, Batch]]) -> list[Part]:
    return [
        part
        for process, batch in totals
        for part in encode_points(batch, process.points.update(batch, may_evict=process.accepted))
    ]
