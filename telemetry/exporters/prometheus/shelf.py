"""Holds what a scrape shows, and the segments of ended processes until it has shown them."""

import math
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager

import trio

from telemetry import faults
from telemetry.config import Settings
from telemetry.device_gauges import HostGauges
from telemetry.events import Batch
from telemetry.exporters import vitals
from telemetry.exporters.keeper import Keeper
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.gauge_points import gauge_points
from telemetry.exporters.metrics.point_board import PointBoard, Sighting
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.prometheus.ended import PATIENCE_S, EndedProcesses
from telemetry.exporters.prometheus.running import RunningProcess
from telemetry.exporters.prometheus.text import Source

CHECKPOINT_PART = "scrape.series.1"

# Gauges that are this much overdue are no longer shown: their source has failed.
_GAUGES_GRACE_S = 15.0


class Shelf:
    """A batch is only filed. Its points are made when somebody asks, or the process ends."""

    def __init__(self, settings: Settings, keeper: Keeper, release: Callable[[str], None]) -> None:
        self._settings = settings
        self._keeper = keeper
        self._release = release
        self._board = PointBoard(settings.profile, settings.max_series)
        self._ended = EndedProcesses(settings.max_series, self._on_gone)
        # These three by instance id.
        self._running: dict[str, RunningProcess] = {}
        self._spans_lost: dict[str, Mapping[str, int]] = {}
        self._owed: dict[str, bool] = {}  # To a scraper; True once nothing else needs its segment.
        self._gauges: dict[str, tuple[float, HostGauges]] = {}  # By vendor, with their expiry.
        self._missed = 0
        self._scraped_at = -math.inf
        self._sleepers = trio.lowlevel.ParkingLot()

    def put(self, batch: Batch) -> None:
        instance_id = batch.process.instance_id
        self._board.put(batch)
        if instance_id not in self._running:
            self._ended.drop(instance_id)  # A segment can claim any id.
            self._running[instance_id] = RunningProcess(self._board, instance_id)
            if state := self._keeper.restored(instance_id, CHECKPOINT_PART, bytes):
                self._board.restore(instance_id, state)
        if batch.ended:
            self._ended.add(instance_id, batch.process.tenant, self._source(instance_id))
            del self._running[instance_id]
            self._board.forget(instance_id)
            # With OTLP, the server may be there only for the probes.
            if self._has_scraper() or not self._settings.exports_metrics:
                self._owed[instance_id] = False
            self._sleepers.unpark_all()

    def put_gauges(self, gauges: HostGauges, interval_s: float) -> None:
        self._gauges[gauges.vendor] = trio.current_time() + interval_s + _GAUGES_GRACE_S, gauges

    def set_spans_lost(self, instance_id: str, by_cause: Mapping[str, int]) -> None:
        if instance_id in self._running or instance_id in self._ended:
            self._spans_lost[instance_id] = dict(by_cause)

    def add_exemplars(self, instance_id: str, sightings: Iterable[Sighting]) -> None:
        self._board.add_exemplars(instance_id, sightings)

    def release(self, instance_id: str) -> None:
        """Nothing else needs this ended process's segment. It goes once a scraper has had it."""
        if instance_id in self._owed:
            self._owed[instance_id] = True
        else:
            self._release(instance_id)

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[list[Source]]:
        """They count as scraped only if the block runs to its end."""
        sources = {}
        for instance_id in list(self._running):
            await trio.lowlevel.checkpoint()
            if instance_id in self._running:
                sources[instance_id] = self._source(instance_id)
        ended = self._ended.sources()
        shown = [self._with_spans_lost(*each) for each in (sources | ended).items()]
        yield shown + list(self._gauge_sources())
        self._scraped_at = trio.current_time()
        for instance_id in ended:
            self._ended.mark_shown(instance_id)
            self._settle(instance_id)
        self._sleepers.unpark_all()

    def own_points(self) -> Iterator[Point]:
        yield Point(vitals.TOTALS_WAITING, {"gputap.exporter": "prometheus"}, len(self._owed))
        yield Point(vitals.TOTALS_MISSED, {"gputap.exporter": "prometheus"}, self._missed)

    async def expire_forever(self) -> None:
        while True:
            with trio.move_on_at(self._ended.next_expiry):
                await self._sleepers.park()
            self._ended.expire()

    async def await_last_scrape(self) -> None:
        """What no scraper comes for in time stays in its segment, for the next collector."""
        with trio.move_on_after(self._settings.shutdown_timeout_s):
            while self._owed and self._has_scraper():
                await self._sleepers.park()

    def _has_scraper(self) -> bool:
        return trio.current_time() - self._scraped_at < PATIENCE_S

    def _source(self, instance_id: str) -> Source:
        batch = self._board.latest(instance_id)
        assert batch
        with faults.guard("making points for /metrics", batch.process):
            points = self._running[instance_id].points()
            # Before anybody sees them, or a series could be lower after a restart.
            self._keeper.keep(instance_id, CHECKPOINT_PART, self._board.state(instance_id))
            self._keeper.save(instance_id)
            return Source(batch.process.resource, points)
        return Source(batch.process.resource, [])

    def _with_spans_lost(self, instance_id: str, source: Source) -> Source:
        lost = [
            Point(instruments.EVENTS_LOST, {"gputap.loss.cause": cause}, count)
            for cause, count in self._spans_lost.get(instance_id, {}).items()
        ]
        return Source(source.resource, source.points + lost) if lost else source

    def _gauge_sources(self) -> Iterator[Source]:
        for expires_at, host in self._gauges.values():
            if trio.current_time() < expires_at:
                points = [point for gpu in host.gpus for point in gauge_points(gpu)]
                yield Source(host.resource, points)

    def _on_gone(self, instance_id: str) -> None:
        self._spans_lost.pop(instance_id, None)
        self._missed += instance_id in self._owed
        self._settle(instance_id)

    def _settle(self, instance_id: str) -> None:
        if self._owed.pop(instance_id, False):
            self._release(instance_id)
