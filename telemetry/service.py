"""Wires the collector to the exporters, and owns their tasks."""

import socket
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import trio

from telemetry import faults
from telemetry.channels import pass_on
from telemetry.collector.collect import Collector
from telemetry.collector.follower import Collected, Manner
from telemetry.collector.gauges.watch import watch_gauges
from telemetry.collector.gauges.worker_process import Worker
from telemetry.collector.levels import OperatorLevels
from telemetry.collector.own_identity import describe_collector
from telemetry.collector.sharing.outsiders import watch_outsiders
from telemetry.collector.station import answer_requests
from telemetry.config import Settings
from telemetry.desk import Desk
from telemetry.device_gauges import HostGauges
from telemetry.diagnosis import Diagnosis
from telemetry.events import BATCH_INTERVAL_S, DORMANT_INTERVAL_S, Batch
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.flight_recorder import FlightRecorder
from telemetry.exporters.perfetto.dump_folder import DumpFolder
from telemetry.exporters.prometheus.shelf import Shelf
from telemetry.exporters.self_watch import SelfWatch
from telemetry.exporters.status import StatusBoard
from telemetry.exporters.traces import Trace
from telemetry.native_hook.reader import Depth
from telemetry.native_hook.tape import Tape

# An exporter only files a batch away before it takes the next, so these rarely hold any.
_CHANNEL_BATCHES = 16
# When there is no OTLP interval to follow.
_GAUGE_INTERVAL_S = 10.0

_Exporter = trio.MemorySendChannel[Batch | HostGauges]


class Service:
    """`observers` see every batch. A dead process's segment goes once its totals are delivered;
    or at once if there is no backend, or with `transient`, when no collector will come after.
    On `web`, it serves /metrics and the probes. `record` is given every batch and all its events.
    """

    def __init__(
        self,
        directory: Path,
        settings: Settings,
        observers: Sequence[Callable[[Batch], None]],
        *,
        transient: bool = False,
        web: socket.socket | None = None,
        record: Callable[[Batch, Tape], None] | None = None,
    ) -> None:
        self._settings = settings
        self._observers = observers
        self._transient = transient
        self._web = web
        self._record = record
        self._board = StatusBoard()
        self._diagnosis = Diagnosis(settings)
        exports = settings.exports_metrics or settings.exports_spans or settings.logs
        self._waits_for_backend = bool(exports) and not transient
        self.delivery = Delivery(destination="") if exports else None
        manner = Manner(
            _depth(settings),
            overhead_budget=None if transient else settings.overhead_budget,
            collectives=settings.collectives,
            exponential=settings.histograms == "exponential",
            transient=transient,
            taping=record is not None,
            dozing=not (transient or record) and _suits_dormancy(settings),
        )
        levels = OperatorLevels(None if transient else settings.level, settings.max_level)
        self.collector = Collector(directory, manner, levels)
        self.watch = SelfWatch(describe_collector(directory), self.delivery, BATCH_INTERVAL_S)
        self._flight = FlightRecorder(self.collector.recent.tape_of)
        self._dumps = DumpFolder(settings, self._flight) if settings.dump_dir else None
        self._desk = Desk(directory, self.collector, self._board, self._flight, self.delivery, web)
        release = self.collector.release
        self._shelf = Shelf(settings, self.collector.checkpoints, release) if web else None
        self._release = self._shelf.release if self._shelf else release

    async def run(
        self,
        listener: socket.socket,
        announce: Callable[[], None] = lambda: None,
        *,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Until `collector.stop()`; then read every segment once more, and flush the exporters.

        `announce` is called before any segment is opened, and so before any word of one.
        """
        async with trio.open_nursery() as answering:
            answering.start_soon(answer_requests, listener, self._desk.reply)
            if self._web and self._shelf:
                from telemetry.exporters.prometheus.pages import serve_pages  # Seldom needed.

                answering.start_soon(serve_pages, self._web, self._shelf, self.watch)
            async with trio.open_nursery() as pipeline:
                exporters = (
                    [await self._start_otlp(pipeline, self.delivery)] if self.delivery else []
                )
                collected, to_share = trio.open_memory_channel[Collected](_CHANNEL_BATCHES)
                self.watch.channels = [collected, *exporters]
                pipeline.start_soon(self._share, to_share, exporters)
                if self._dumps:
                    pipeline.start_soon(self._dumps.run)
                self.watch.phase = "collecting"
                announce()
                await pipeline.start(self.collector.run, collected)
                task_status.started()
            self.collector.checkpoints.close()
            answering.cancel_scope.cancel()

    async def _start_otlp(self, nursery: trio.Nursery, delivery: Delivery) -> _Exporter:
        from telemetry.exporters.otlp import export_otlp  # Slow to import, and often not needed.
        from telemetry.exporters.otlp.exemplars import exemplars_of

        def show_exemplars(trace: Trace) -> None:
            if self._shelf and self._settings.exemplars:
                self._shelf.add_exemplars(trace.process.instance_id, exemplars_of(trace))

        send, receive = trio.open_memory_channel[Batch | HostGauges](_CHANNEL_BATCHES)
        keeps_spans = self._settings.exports_spans and not self._transient
        export = partial(
            export_otlp,
            keeper=self.collector.checkpoints,
            state_dir=self.collector.checkpoints.shared_folder() if keeps_spans else None,
            vitals=None if self._transient else self.watch.vitals,
            on_exported=show_exemplars,
            on_spans_lost=self._shelf.set_spans_lost if self._shelf else None,
        )
        await nursery.start(export, receive, self._settings, delivery, self._release)
        return send

    def _stages(self) -> Iterator[tuple[str, Callable[[Batch], None]]]:
        yield "keeping the status", self._board.add
        yield "keeping the collector's metrics", self.watch.add
        yield "the flight recorder", self._flight.add
        if self._dumps:
            yield "taking a trace for dump_dir", self._dumps.add
        for observe in self._observers:
            yield "telling of a process", observe
        if self._shelf:
            yield "keeping /metrics", self._shelf.put

    def _diagnosed(self, batch: Batch) -> Batch:
        """A fault here may have a last batch tried without its figures, which the rest need."""
        found = faults.give("diagnosis", self._diagnosis.add, batch)
        return found if found and found.devices is batch.devices else batch

    async def _share(
        self, batches: trio.MemoryReceiveChannel[Collected], exporters: list[_Exporter]
    ) -> None:
        metrics = self._settings.metrics
        gauge_interval_s = (
            max(metrics.interval_s, BATCH_INTERVAL_S) if metrics else _GAUGE_INTERVAL_S
        )

        async def export(item: Batch | HostGauges) -> None:
            if self._shelf and isinstance(item, HostGauges):
                self._shelf.put_gauges(item, gauge_interval_s)
            for exporter in exporters:
                await pass_on(exporter, item)

        stages, nvidia = [*self._stages()], Worker()
        async with trio.open_nursery() as watching:
            if (metrics or self._shelf) and self._settings.device_gauges:
                watching.start_soon(watch_gauges, gauge_interval_s, export, nvidia)
            if self._settings.device_gauges:
                watching.start_soon(watch_outsiders, self.collector.tenants, nvidia)
            async for collected, tape in batches:
                batch = self._diagnosed(collected)
                for stage, take in stages:
                    faults.give(stage, take, batch)
                if self._record and tape is not None:
                    self._record(batch, tape)
                await export(batch)
                if batch.ended and not self._waits_for_backend:
                    self._release(batch.process.instance_id)
            watching.cancel_scope.cancel()
        for exporter in exporters:
            exporter.close()
        if self._dumps:
            self._dumps.close()
        if self._shelf:
            await self._shelf.await_last_scrape()


def _suits_dormancy(settings: Settings) -> bool:
    """Metrics go out with a batch."""
    return not settings.metrics or settings.metrics.interval_s % DORMANT_INTERVAL_S == 0


def _depth(settings: Settings) -> Depth:
    if not settings.exports_spans:
        return "metrics"
    return "all" if settings.spans == "all" else "slowest"
