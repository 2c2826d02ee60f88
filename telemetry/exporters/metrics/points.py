"""Turns a process's totals into metric points, in no particular wire format."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from telemetry.events import Batch, Device, Histogram
from telemetry.exporters import visibility
from telemetry.exporters.metrics import fixed_series, instruments
from telemetry.exporters.metrics.fixed_series import Attributes, Reading, seconds
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.metrics.series import CounterSeries, SeriesBudget
from telemetry.exporters.metrics.unfinished import UnfinishedSeries

__all__ = ["GRAPH_SLOTS", "KERNEL_SLOTS", "Attributes", "Exemplar", "Point", "ProcessPoints"]

# With two series a slot, two histograms and the fixed series, a GPU stays near 150. Hardware
# counters, which have to be asked for, each add two more series a slot.
KERNEL_SLOTS = 28
GRAPH_SLOTS = 6

_BY_KERNEL = (
    instruments.KERNEL_LAUNCHES,
    instruments.KERNEL_COUNTER,
    instruments.KERNEL_COUNTER_SAMPLES,
)


class Exemplar(Struct, frozen=True):
    """One of a histogram's samples, and the span that shows it."""

    value: float
    time_ns: int
    trace_id: bytes
    span_id: bytes


class Point(Struct, frozen=True):
    instrument: Instrument
    attributes: Attributes
    value: int | float | Histogram  # Numbers are in the instrument's unit.
    exemplars: tuple[Exemplar, ...] = ()  # Oldest first.
    start_ns: int = 0  # When it counts from; 0 for the start of its process.


class Demand(Struct, frozen=True):
    """The series that a process could use, as Prometheus counts them."""

    fixed: int  # With every kernel and graph under OTHER.
    named: int  # What its slots would add.

    @classmethod
    def of(cls, batch: Batch) -> "Demand":
        fixed = 1 + _count(fixed_series.of_process(batch))  # The one is target_info.
        named = 0
        for device in batch.devices:
            fixed += _count(fixed_series.of_device(batch, device))
            counters = {name for read in device.counters.values() for name in read}
            for names, slots, each in (
                (len(device.kernels), KERNEL_SLOTS, 2 + 2 * len(counters)),
                (len(device.graphs), GRAPH_SLOTS, 2),
            ):
                fixed += min(names, 1) * each
                named += min(names, slots) * each
        return cls(fixed, named)


class _DeviceSeries(Struct):
    kernels: SeriesBudget = field(default_factory=lambda: SeriesBudget(0))
    graphs: SeriesBudget = field(default_factory=lambda: SeriesBudget(0))
    counters: CounterSeries = field(default_factory=CounterSeries)
    unfinished: UnfinishedSeries = field(default_factory=UnfinishedSeries)
    anew: set[str] = set()  # The names of the counts that it began again.

    def allot(self, device: Device, filled: float) -> None:
        """`filled` is the share of its slots that it may use."""
        self.kernels.slots = int(min(len(device.kernels), KERNEL_SLOTS) * filled)
        self.graphs.slots = int(min(len(device.graphs), GRAPH_SLOTS) * filled)

    def begin_anew(self, device: Device) -> None:
        """How an earlier collector split the past between names and OTHER is not known, so
        counting that past again could put it in two series.
        """
        if 0 < self.kernels.slots < len(device.kernels):
            self.kernels.leave_out(device.kernels)
            self.counters.leave_out(device.counters)
            self.anew |= {instrument.name for instrument in _BY_KERNEL}
        if 0 < self.graphs.slots < len(device.graphs):
            self.graphs.leave_out(device.graphs)
            self.anew.add(instruments.GRAPH_LAUNCHES.name)

    def named(self, device: Device, may_evict: bool) -> Iterator[Reading]:
        kernels = self.kernels.update(device.kernels, may_evict=may_evict)
        for name, work in kernels.items():
            named = {"gputap.kernel.name": name}
            yield instruments.KERNEL_LAUNCHES, named, work.launches
            yield instruments.KERNEL_TIME, named, seconds(work.time_ns)
        counters = self.counters.update(device.counters, holders=kernels)
        for (kernel, name), counter in counters.items():
            named = {"gputap.kernel.name": kernel, "gputap.counter.name": name}
            yield instruments.KERNEL_COUNTER, named, counter.total
            yield instruments.KERNEL_COUNTER_SAMPLES, named, counter.samples
        for name, work in self.graphs.update(device.graphs, may_evict=may_evict).items():
            named = {"gputap.graph.id": name}
            yield instruments.GRAPH_LAUNCHES, named, work.launches
            yield instruments.GRAPH_TIME, named, seconds(work.time_ns)

    def suspects(self, batch: Batch, device: Device, *, delivered: bool) -> Iterator[Reading]:
        watched = not batch.ended and visibility.status(batch) not in ("off", "aside")
        ages = self.unfinished.update(device, watched=watched, delivered=delivered)
        for (name, certain), age_ns in ages.items():
            named: Attributes = {"gputap.kernel.name": name, "gputap.kernel.certain": certain}
            yield instruments.KERNEL_UNFINISHED_AGE, named, seconds(age_ns)


class ProcessPoints(Struct):
    """One process's series. Checkpoints hold this and the structs in it: keep their fields."""

    devices: dict[str, _DeviceSeries] = {}
    detailed: bool = False  # Its last points went beyond those of the fleet profile.
    begun: bool = False

    def update(
        self, batch: Batch, *, may_evict: bool = True, share: int | None = None
    ) -> list[Point]:
        """The points to publish now, in at most `share` series.

        Names go first, and then all but the fleet profile's series. But nothing goes without
        `may_evict`, which is that of SeriesBudget.update.
        """
        filled, fits = 1.0, True
        if share is not None:
            demand = Demand.of(batch)
            fits = share >= demand.fixed
            filled = min((share - demand.fixed) / max(demand.named, 1), 1) if fits else 0
        self.detailed = fits or (self.detailed and not may_evict)
        sees_kernels = visibility.sees_kernels(batch)
        points = self._points(batch, fixed_series.of_process(batch), "")
        for device in batch.devices:
            readings = fixed_series.of_device(batch, device)
            if device.id not in self.devices:
                self.devices[device.id] = _DeviceSeries()
            series = self.devices[device.id]
            if device.id:
                series.allot(device, filled)
                if batch.anew_ns and not self.begun:
                    series.begin_anew(device)
                named = series.named(device, may_evict)
                readings += (reading for reading in named if sees_kernels or reading[2])
            readings += series.suspects(batch, device, delivered=may_evict)
            points += self._points(batch, readings, device.id)
        self.begun = True
        return points

    def _points(self, batch: Batch, readings: Iterable[Reading], gpu: str) -> list[Point]:
        identity, anew = ({"hw.id": gpu}, self.devices[gpu].anew) if gpu else ({}, set())

        def start_ns(instrument: Instrument, attributes: Attributes) -> int:
            began_again = batch.anew_ns and (
                instrument in instruments.FOLDED
                or instrument.name in anew
                or attributes.get("gputap.loss.cause") in instruments.FOLDED_LOSSES
            )
            return batch.anew_ns if began_again else 0

        return [
            Point(instrument, {**identity, **own}, value, (), start_ns(instrument, own))
            for instrument, own, value in readings
            if value is not None and (self.detailed or instrument in instruments.FLEET)
        ]


def series_of(value: int | float | Histogram) -> int:
    """A histogram has a series for each bucket, for its sum and for its count."""
    return len(value.counts) + 2 if isinstance(value, Histogram) else 1


def _count(readings: Iterable[Reading]) -> int:
    return sum(series_of(value) for _, _, value in readings if value is not None)
