"""Each process's current points, under the series budget of the whole collector."""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from telemetry import faults
from telemetry.config.model import Profile
from telemetry.events import Batch, Histogram
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.metrics.points import Demand, Exemplar, Point, ProcessPoints
from telemetry.exporters.metrics.series_shares import SeriesShares

STATE_VERSION = 1

# An exemplar, with the histogram and the GPU that it is of.
Sighting = tuple[Instrument, str, Exemplar]

_log = logging.getLogger("gputap")


class _State(msgspec.Struct, frozen=True):
    version: int
    series: ProcessPoints


@dataclass
class _Process:
    latest: Batch
    series: ProcessPoints = field(default_factory=ProcessPoints)
    spans_lost: Counter[str] = field(default_factory=Counter)
    # By histogram and GPU, then by bucket.
    exemplars: dict[tuple[Instrument, str], dict[int, Exemplar]] = field(default_factory=dict)
    points: list[Point] | None = None  # None once they are out of date.
    published: set[Exemplar] = field(default_factory=set)
    restored: bool = False  # So nobody knows whether its last points were read.


class PointBoard:
    """Each exporter has its own, since a slot may change hands only once it has been read."""

    def __init__(self, profile: Profile = "default", max_series: int | None = None) -> None:
        self._profile = profile
        self._max_series = max_series
        self._processes: dict[str, _Process] = {}
        self._shares = SeriesShares()  # Of the running processes.
        self._changed: set[str] = set()  # Those whose demand is out of date.
        self._warned = False

    def put(self, batch: Batch) -> None:
        instance_id, batch = batch.process.instance_id, replace(batch, events=[])
        if instance_id not in self._processes:
            self._processes[instance_id] = _Process(batch)
        process = self._processes[instance_id]
        process.latest, process.points = batch, None
        if batch.ended:
            self._withdraw(instance_id)
        else:
            self._changed.add(instance_id)

    def count_lost_spans(self, instance_id: str, cause: str, spans: int) -> None:
        if process := self._processes.get(instance_id):
            process.spans_lost[cause] += spans
            process.points = None

    def add_exemplars(self, instance_id: str, sightings: Iterable[Sighting]) -> None:
        """A bucket keeps its slowest since the last `points`, or else the one that it had."""
        process = self._processes.get(instance_id)
        if not process or self._profile == "fleet":
            return
        bounds = {device.id: device.kernel_duration.bounds_ns for device in process.latest.devices}
        for instrument, gpu, exemplar in sightings:
            bucket = bisect_left(bounds.get(gpu, ()), round(exemplar.value * 1e9))
            kept = process.exemplars.setdefault((instrument, gpu), {})
            rival = kept.get(bucket, exemplar)
            if rival.value <= exemplar.value or rival in process.published:
                kept[bucket] = exemplar

    def instance_ids(self) -> list[str]:
        return list(self._processes)

    def latest(self, instance_id: str) -> Batch | None:
        process = self._processes.get(instance_id)
        return process.latest if process else None

    def points(self, instance_id: str, *, delivered: bool = True) -> list[Point]:
        """Cumulative; the same list until there is news.

        `delivered` is whether the list before reached its reader.
        """
        process = self._processes[instance_id]
        if process.points is None:
            batch = replace(process.latest, lost=process.latest.lost | process.spans_lost)
            may_evict = delivered and not process.restored
            points = process.series.update(batch, may_evict=may_evict, share=self._share(batch))
            process.points = [_with_exemplars(point, process) for point in points]
            process.published = {each for point in process.points for each in point.exemplars}
            process.restored = False
            if not process.series.detailed and self._profile != "fleet":
                self._warn()
        return process.points

    def forget(self, instance_id: str) -> None:
        self._withdraw(instance_id)
        self._processes.pop(instance_id, None)

    def state(self, instance_id: str) -> bytes:
        """Keep it after `points` and before they are published."""
        series = self._processes[instance_id].series
        try:
            return msgspec.msgpack.encode(_State(STATE_VERSION, series))
        except OverflowError:  # Only a segment that lies has such totals.
            return b""

    def restore(self, instance_id: str, state: bytes) -> bool:
        """After the process's first `put`. Returns False if `state` cannot be read."""
        try:
            kept = msgspec.msgpack.decode(state, type=_State)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return False
        if kept.version == STATE_VERSION:
            process = self._processes[instance_id]
            process.series, process.restored, process.points = kept.series, True, None
        return kept.version == STATE_VERSION

    def _share(self, batch: Batch) -> int | None:
        """The most series that this process may have; None if there is room for all."""
        if self._profile == "fleet":
            return 0
        if self._max_series is None:
            return None
        for instance_id in self._changed:
            latest = self._processes[instance_id].latest
            with faults.guard("sharing out series", latest.process):  # It is not who asks.
                self._shares.enter(instance_id, latest.process.tenant, _wanted(latest))
        self._changed.clear()
        # Ended processes take from nobody: a backlog of them must not squeeze the living, or
        # each other. Each gets what it would get as the only one.
        ending = _wanted(batch) if batch.ended else None
        return self._shares.share(batch.process.tenant, self._max_series, ending)

    def _withdraw(self, instance_id: str) -> None:
        self._changed.discard(instance_id)
        self._shares.withdraw(instance_id)

    def _warn(self) -> None:
        if not self._warned:
            self._warned = True
            _log.warning(
                "max_series (%s) is too few for these processes, so some have only the series "
                "of the fleet profile; raise it, or set profile: fleet",
                self._max_series,
            )


def _wanted(batch: Batch) -> int:
    demand = Demand.of(batch)
    return demand.fixed + demand.named


def _with_exemplars(point: Point, process: _Process) -> Point:
    if not isinstance(point.value, Histogram):
        return point
    kept = process.exemplars.get((point.instrument, str(point.attributes["hw.id"])), {})
    return replace(point, exemplars=tuple(sorted(kept.values(), key=lambda each: each.time_ns)))
