"""Keeps each process's latest totals and the latest gauges, and sends them when they are due."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import islice

import trio

from telemetry.config import Settings
from telemetry.device_gauges import HostGauges
from telemetry.events import BATCH_SLACK_S, Batch
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.finding_changes import FindingChanges
from telemetry.exporters.keeper import Keeper
from telemetry.exporters.metrics.point_board import PointBoard
from telemetry.exporters.otlp.ended_queue import EndedQueue
from telemetry.exporters.otlp.endpoint import Endpoint, GaveUpError
from telemetry.exporters.otlp.exemplars import exemplars_of
from telemetry.exporters.otlp.host_metrics import HostMetrics
from telemetry.exporters.otlp.process_metrics import ProcessMetrics
from telemetry.exporters.otlp.wire import LINGER_S, Part, pack
from telemetry.exporters.traces import Trace
from telemetry.exporters.vitals import Vitals

# Of the running and of the ended, so that neither can starve the other.
_PROCESSES_PER_ROUND = 16
# At the exit, for gauges that are on their way. The rest of the time is for the processes' totals.
_GAUGES_GRACE_S = 0.25


class MetricSender:
    """Batches are cumulative, so a newer one replaces one that is waiting, and nothing is lost."""

    def __init__(
        self,
        settings: Settings,
        delivery: Delivery,
        keeper: Keeper,
        on_safe: Callable[[str], None],
        await_spans: Callable[[], Awaitable[None]],
    ) -> None:
        self._settings, self._delivery, self._keeper = settings, delivery, keeper
        self._interval_s = settings.metrics.interval_s if settings.metrics else 0
        self._on_safe = on_safe
        self._await_spans = await_spans
        self._board = PointBoard(settings.profile, settings.max_series)
        self._host = HostMetrics(delivery, delta=settings.temporality == "delta")
        self._ended = EndedQueue(on_overflow=self._forget)
        # All by instance id.
        self._processes: dict[str, ProcessMetrics] = {}
        self._due_at: dict[str, float] = {}
        self._due: dict[str, ProcessMetrics] = {}  # Of the running.
        self._sending_gauges = trio.CancelScope()
        self._closed = False
        self._finding_changes = FindingChanges()
        self._sleeper = trio.lowlevel.ParkingLot()

    def put(self, batch: Batch) -> None:
        instance_id, now = batch.process.instance_id, trio.current_time()
        if self._finding_changes.add(batch):
            self._due_at.pop(instance_id, None)  # An alert should not wait for the interval.
        if process := self._processes.get(instance_id):
            self._delivery.processes_pending += not process.behind
            process.put(batch)
        else:
            process = ProcessMetrics(batch, self._board, self._keeper, self._settings)
            self._processes[instance_id] = process
            self._delivery.processes_pending += 1
        if batch.ended:
            self._due.pop(instance_id, None)
            self._ended.add(process)
            self._sleeper.unpark_all()
        elif now >= self._due_at.get(instance_id, now):
            self._due_at[instance_id] = now + self._interval_s - BATCH_SLACK_S
            self._due[instance_id] = process
            self._sleeper.unpark_all()

    def put_gauges(self, reading: HostGauges | Vitals) -> None:
        self._host.put(reading)
        self._sleeper.unpark_all()

    put_vitals = put_gauges

    def count_lost_spans(self, instance_id: str, cause: str, spans: int) -> None:
        if process := self._processes.get(instance_id):
            process.count_lost_spans(cause, spans)

    def note_exported(self, trace: Trace) -> None:
        """The backend has the whole of this trace, so exemplars may point into it."""
        if self._settings.exemplars:
            self._board.add_exemplars(trace.process.instance_id, exemplars_of(trace))

    def close(self) -> None:
        """Makes all unsent totals due; `run` returns once they are sent."""
        self._closed = True
        self._host.unsent.clear()
        self._sending_gauges.deadline = trio.current_time() + _GAUGES_GRACE_S
        self._due |= {name: p for name, p in self._processes.items() if p.behind and not p.ended}
        self._sleeper.unpark_all()

    async def run(self, endpoint: Endpoint) -> None:
        while not self._closed or self._due or self._ended.has_fresh:
            if not (self._due or self._ended.has_fresh or self._host.unsent):
                with trio.move_on_at(self._ended.next_offer_at):
                    await self._sleeper.park()
                if not self._closed:
                    await trio.sleep(LINGER_S)
            if self._ended.has_fresh or self._closed:
                await self._await_spans()  # No later export could count their losses.
            while processes := self._take_due():
                await self._send(endpoint, processes)
            if not self._closed and trio.current_time() >= self._ended.next_offer_at:
                await self._offer_again(endpoint)
            with trio.CancelScope() as self._sending_gauges, suppress(GaveUpError):
                await self._host.send(endpoint)
        # One more chance, but no waiting for it.
        while self._ended.has_refused and await self._offer_again(endpoint):
            pass

    async def send_vitals(self, endpoint: Endpoint, vitals: Vitals) -> None:
        """For the last ones, once `run` has returned."""
        self._host.put(vitals)
        await self._host.send(endpoint)

    def _take_due(self) -> list[ProcessMetrics]:
        running = [self._due.pop(name) for name in list(islice(self._due, _PROCESSES_PER_ROUND))]
        return self._ended.take_fresh(_PROCESSES_PER_ROUND) + running

    async def _offer_again(self, endpoint: Endpoint) -> bool:
        # The totals still hold, and backends refuse old samples.
        process, waited_s = self._ended.take_refused()
        await self._send(endpoint, [process], later_ns=round(waited_s * 1e9))
        return not process.refused

    async def _send(
        self, endpoint: Endpoint, processes: list[ProcessMetrics], later_ns: int = 0
    ) -> None:
        shared: list[Part] = []
        requests: list[list[Part]] = []
        for process in processes:
            process.sending = True
        for process in processes:
            # One whose points are the cause of a refusal must not cost the others theirs again.
            if process.refused:
                requests += pack(process.begin(later_ns))
            else:
                shared += process.begin(later_ns)
            await trio.lowlevel.checkpoint()
        for request in (*pack(shared), *requests):
            await self._deliver(endpoint, request)
        for process in processes:
            self._conclude(process)

    async def _deliver(self, endpoint: Endpoint, request: list[Part]) -> None:
        spoiled: set[str] = set()
        reached: set[str] = set()

        def on_answer(pieces: list[Part], rejected: int) -> None:
            taken = sum(piece.items for piece in pieces) - rejected
            self._delivery.points_sent += taken
            self._delivery.points_rejected += rejected
            spoiled.update(piece.instance_id for piece in pieces if rejected)
            reached.update(piece.instance_id for piece in pieces if taken)

        await endpoint.deliver(request, on_answer)
        for name, parts in Counter(part.instance_id for part in request).items():
            whole, nothing = name not in spoiled, name not in reached
            self._processes[name].answered(parts, whole=whole, nothing=nothing)

    def _conclude(self, process: ProcessMetrics) -> None:
        self._delivery.processes_pending -= process.behind
        process.end()
        self._delivery.processes_pending += process.behind
        if not process.ended:
            if not process.behind:
                self._due.pop(process.instance_id, None)
            elif process.repeated:
                self._due[process.instance_id] = process
        elif not process.up_to_date:
            self._ended.add(process)
        elif not (process.refused and self._ended.try_later(process, self._delivery.points_sent)):
            self._ended.remove(process)
            self._forget(process)
            self._on_safe(process.instance_id)

    def _forget(self, process: ProcessMetrics) -> None:
        self._delivery.processes_missed += process.behind
        del self._processes[process.instance_id]
        self._due_at.pop(process.instance_id, None)
        self._board.forget(process.instance_id)
