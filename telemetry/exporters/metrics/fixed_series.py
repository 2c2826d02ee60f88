"""The series that a process has whatever its kernels are called."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from telemetry.events import Batch, Device, Histogram, Work
from telemetry.exporters import visibility
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.findings import GRAVITY

Attributes = Mapping[str, str | bool]
# None stands for a value that was not measured.
Reading = tuple[Instrument, Attributes, int | float | Histogram | None]


def of_process(batch: Batch) -> Iterator[Reading]:
    current = visibility.status(batch)
    for state in get_args(visibility.Status):
        yield instruments.HOOK_STATUS, {"gputap.hook.state": state}, int(state == current)
    for cause, count in batch.lost.items():
        yield instruments.EVENTS_LOST, {"gputap.loss.cause": cause}, count
    holding = {finding.key: GRAVITY[finding.severity] for finding in batch.findings}
    for (kind, gpu), gravity in (dict.fromkeys(batch.cleared, 0) | holding).items():
        where = {"hw.id": gpu} if gpu else {}
        yield instruments.FINDING_SEVERITY, where | {"gputap.finding.kind": kind}, gravity


def of_device(batch: Batch, device: Device) -> list[Reading]:
    readings = list(_totals(device))
    if device.id:
        readings += _timings(device)
        readings += _collectives(batch, device)
        readings += _sharing(device)
    if not visibility.sees_kernels(batch):
        readings = [reading for reading in readings if reading[2]]
    elif device.id:
        readings += _activity(batch, device)
    return [*readings, *_holdings(batch, device)]


def _timings(device: Device) -> Iterator[Reading]:
    yield instruments.KERNEL_TIMED, {}, sum(work.timed for work in device.kernels.values())
    for instrument, histogram in (
        (instruments.KERNEL_DURATION, device.kernel_duration),
        (instruments.QUEUE_DELAY, device.queue_delay),
    ):
        yield instrument, {}, histogram if any(histogram.counts) else None


def _totals(device: Device) -> Iterator[Reading]:
    for direction, work in device.copies.items():
        directed: Attributes = {"gputap.copy.direction": direction}
        yield instruments.COPY_OPERATIONS, directed, work.launches
        yield instruments.COPY_IO, directed, _bytes(device, work)
        yield instruments.COPY_TIME, directed, seconds(work.time_ns)
    if device.fills.launches:
        yield instruments.FILL_OPERATIONS, {}, device.fills.launches
        yield instruments.FILL_IO, {}, _bytes(device, device.fills)
        yield instruments.FILL_TIME, {}, seconds(device.fills.time_ns)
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
    yield instruments.SYNC_TIME, {}, seconds(device.wait_ns)


def _collectives(batch: Batch, device: Device) -> Iterator[Reading]:
    work = sum((device.kernels.get(name, Work()) for name in batch.collectives), Work())
    if work.launches:
        yield instruments.COLLECTIVE_LAUNCHES, {}, work.launches
        yield instruments.COLLECTIVE_TIME, {}, seconds(work.time_ns)
        if visibility.status(batch) in ("tracing", "untimed") and not batch.ended:
            yield instruments.LAUNCH_AGE, {}, seconds(device.quiet_ns)


def _sharing(device: Device) -> Iterator[Reading]:
    if device.sharing.time_ns:
        yield instruments.SHARED_TIME, {}, seconds(device.sharing.time_ns)
        yield instruments.SHARED_SET_ASIDE, {}, device.sharing.set_aside
        yield instruments.SHARED_UNCERTAIN_TIME, {}, seconds(device.sharing.uncertain_ns)


def _holdings(batch: Batch, device: Device) -> Iterator[Reading]:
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
        yield instruments.QUEUE_OLDEST_AGE, {}, seconds(device.oldest_age_ns * alive)


def _activity(batch: Batch, device: Device) -> Iterator[Reading]:
    yield instruments.TRACED_TIME, {}, seconds(batch.traced_ns)
    # Once times cannot be had, busy time stands still, and would read as an idle GPU.
    if batch.state == "tracing":
        yield instruments.BUSY_TIME, {}, seconds(device.busy_ns)


def _bytes(device: Device, work: Work) -> int | None:
    return None if device.bytes_inexact and not work.bytes else work.bytes


def seconds(nanoseconds: int | None) -> float | None:
    return None if nanoseconds is None else nanoseconds / 1e9
