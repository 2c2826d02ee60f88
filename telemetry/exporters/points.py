"""Turns a process's totals into metric points, in no particular wire format."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import get_args

from msgspec import Struct

from telemetry.events import Batch, Device, Histogram, Work
from telemetry.exporters import instruments, visibility
from telemetry.exporters.instruments import Instrument
from telemetry.exporters.series import CounterSeries, SeriesBudget
from telemetry.exporters.unfinished import UnfinishedSeries

# With two series a slot, two histograms and the fixed series, a GPU stays near 150. Hardware
# counters, which have to be asked for, each add two more series a slot.
KERNEL_SLOTS = 28
GRAPH_SLOTS = 6

Attributes = Mapping[str, str | bool]


class Point(Struct, frozen=True):
    instrument: Instrument
    attributes: Attributes
    value: int | float | Histogram  # Numbers are in the instrument's unit.


# None stands for a value that was not measured.
_Reading = tuple[Instrument, Attributes, int | float | Histogram | None]


class ProcessPoints:
    """One process's series. Each call of `update` is one interval of the series budget."""

    def __init__(self) -> None:
        self._kernels: dict[str, SeriesBudget] = defaultdict(lambda: SeriesBudget(KERNEL_SLOTS))
        self._graphs: dict[str, SeriesBudget] = defaultdict(lambda: SeriesBudget(GRAPH_SLOTS))
        self._counters: dict[str, CounterSeries] = defaultdict(CounterSeries)
        self._unfinished: dict[str, UnfinishedSeries] = defaultdict(UnfinishedSeries)

    def update(self, batch: Batch, *, may_evict: bool = True) -> list[Point]:
        """`may_evict` is that of SeriesBudget.update."""
        sees_kernels = visibility.sees_kernels(batch)
        points = list(_process_points(batch))
        for device in batch.devices:
            identity = {"hw.id": device.id} if device.id else {}
            readings = list(_totals(device))
            if device.id:
                readings += self._launches(device, may_evict)
                readings += _collectives(batch, device)
                readings += _sharing(device)
            if not sees_kernels:
                readings = [reading for reading in readings if reading[2]]
            elif device.id:
                readings += _activity(batch, device)
            readings += _holdings(batch, device)
            readings += self._suspects(batch, device, delivered=may_evict)
            points += [
                Point(instrument, {**identity, **attributes}, value)
                for instrument, attributes, value in readings
                if value is not None
            ]
        return points

    def _launches(self, device: Device, may_evict: bool) -> Iterator[_Reading]:
        kernels = self._kernels[device.id].update(device.kernels, may_evict=may_evict)
        for name, work in kernels.items():
            named = {"gputap.kernel.name": name}
            yield instruments.KERNEL_LAUNCHES, named, work.launches
            yield instruments.KERNEL_TIME, named, _seconds(work.time_ns)
        counters = self._counters[device.id].update(device.counters, holders=kernels)
        for (kernel, name), counter in counters.items():
            named = {"gputap.kernel.name": kernel, "gputap.counter.name": name}
            yield instruments.KERNEL_COUNTER, named, counter.total
            yield instruments.KERNEL_COUNTER_SAMPLES, named, counter.samples
        graphs = self._graphs[device.id].update(device.graphs, may_evict=may_evict)
        for name, work in graphs.items():
            named = {"gputap.graph.id": name}
            yield instruments.GRAPH_LAUNCHES, named, work.launches
            yield instruments.GRAPH_TIME, named, _seconds(work.time_ns)
        yield instruments.KERNEL_TIMED, {}, sum(work.timed for work in device.kernels.values())
        for instrument, histogram in (
            (instruments.KERNEL_DURATION, device.kernel_duration),
            (instruments.QUEUE_DELAY, device.queue_delay),
        ):
            yield instrument, {}, histogram if any(histogram.counts) else None

    def _suspects(self, batch: Batch, device: Device, *, delivered: bool) -> Iterator[_Reading]:
        watched = not batch.ended and visibility.status(batch) not in ("off", "aside")
        ages = self._unfinished[device.id].update(device, watched=watched, delivered=delivered)
        for (name, certain), age_ns in ages.items():
            named: Attributes = {"gputap.kernel.name": name, "gputap.kernel.certain": certain}
            yield instruments.KERNEL_UNFINISHED_AGE, named, _seconds(age_ns)


def _process_points(batch: Batch) -> Iterator[Point]:
    current = visibility.status(batch)
    for state in get_args(visibility.Status):
        yield Point(instruments.HOOK_STATUS, {"gputap.hook.state": state}, int(state == current))
    for cause, count in batch.lost.items():
        yield Point(instruments.EVENTS_LOST, {"gputap.loss.cause": cause}, count)


def _totals(device: Device) -> Iterator[_Reading]:
    for direction, work in device.copies.items():
        directed: Attributes = {"gputap.copy.direction": direction}
        yield instruments.COPY_OPERATIONS, directed, work.launches
        yield instruments.COPY_IO, directed, _bytes(device, work)
        yield instruments.COPY_TIME, directed, _seconds(work.time_ns)
    if device.fills.launches:
        yield instruments.FILL_OPERATIONS, {}, device.fills.launches
        yield instruments.FILL_IO, {}, _bytes(device, device.fills)
        yield instruments.FILL_TIME, {}, _seconds(device.fills.time_ns)
    failures: Counter[str] = Counter()
    for kind, memory in device.memory.items():
        yield instruments.MEMORY_PEAK, {"gputap.memory.kind": kind}, memory.peak_bytes
        for error, count in memory.failures.items():
            failures[error] += count
    if device.memory:
        succeeded = sum(memory.allocations for memory in device.memory.values())
        yield instruments.MEMORY_ALLOCATIONS, {}, succeeded
    for error_type, count in failures.items():
        yield instruments.MEMORY_ALLOCATIONS, {"error.type": error_type}, count
    yield instruments.SYNC_TIME, {}, _seconds(device.wait_ns)


def _collectives(batch: Batch, device: Device) -> Iterator[_Reading]:
    work = sum((device.kernels.get(name, Work()) for name in batch.collectives), Work())
    if work.launches:
        yield instruments.COLLECTIVE_LAUNCHES, {}, work.launches
        yield instruments.COLLECTIVE_TIME, {}, _seconds(work.time_ns)


def _sharing(device: Device) -> Iterator[_Reading]:
    if device.sharing.time_ns:
        yield instruments.SHARED_TIME, {}, _seconds(device.sharing.time_ns)
        yield instruments.SHARED_SET_ASIDE, {}, device.sharing.set_aside
        yield instruments.SHARED_UNCERTAIN_TIME, {}, _seconds(device.sharing.uncertain_ns)


def _holdings(batch: Batch, device: Device) -> Iterator[_Reading]:
    """What the process has now: nothing once it has ended, and unknown while nobody looks."""
    status = visibility.status(batch)
    if not batch.traced_ns or (status in ("off", "aside") and not batch.ended):
        return
    alive = not batch.ended
    for kind, memory in device.memory.items():
        yield instruments.MEMORY_USAGE, {"gputap.memory.kind": kind}, memory.live_bytes * alive
    if device.id and (device.queues_created or visibility.sees_kernels(batch)):
        yield instruments.QUEUE_ACTIVE, {}, device.queues_active * alive
    if device.id and batch.state == "tracing":
        yield instruments.QUEUE_OLDEST_AGE, {}, _seconds(device.oldest_age_ns * alive)


def _activity(batch: Batch, device: Device) -> Iterator[_Reading]:
    yield instruments.TRACED_TIME, {}, _seconds(batch.traced_ns)
    # Once times cannot be had, busy time stands still, and would read as an idle GPU.
    if batch.state == "tracing":
        yield instruments.BUSY_TIME, {}, _seconds(device.busy_ns)


def _bytes(device: Device, work: Work) -> int | None:
    return None if device.bytes_inexact and not work.bytes else work.bytes


def _seconds(nanoseconds: int | None) -> float | None:
    return None if nanoseconds is None else nanoseconds / 1e9
