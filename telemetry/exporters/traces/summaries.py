"""The traces of `spans: summary`: an interval's totals, with its slowest launches as children."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from telemetry.events import BATCH_SLACK_S, Batch, Event, Launch, MemoryCall
from telemetry.exporters import visibility
from telemetry.exporters.traces import Trace

SLOWEST = {"kernel": 10, "graph": 3, "copy": 3, "fill": 3}
FAILED_ALLOCATIONS = 3
# A smaller step of the wall clock only shifts one root's start.
_STEP_NS = 100_000_000


class Summaries:
    """One trace for each process and interval in which it did any work."""

    def __init__(self, interval_s: float) -> None:
        self._interval_ns = (interval_s - BATCH_SLACK_S) * 1e9
        self._open: dict[str, _Interval] = {}

    def add(self, batch: Batch) -> Iterator[Trace]:
        instance_id = batch.process.instance_id
        if instance_id not in self._open:
            self._open[instance_id] = _Interval(batch, _Baseline(batch.process.started_ns))
        interval = self._open[instance_id]
        yield from interval.follow_the_clock(batch)
        interval.add(batch)
        if batch.ended:
            del self._open[instance_id]
        if batch.ended or batch.time_ns - interval.before.time_ns >= self._interval_ns:
            yield from interval.close()

    def flush(self) -> Iterator[Trace]:
        for interval in self._open.values():
            yield from interval.close()

    def state(self, instance_id: str) -> bytes:
        interval = self._open.get(instance_id)
        try:
            return msgspec.msgpack.encode(interval.before) if interval else b""
        except OverflowError:  # Only a segment that lies has such totals.
            return b""

    def restore(self, batch: Batch, state: bytes) -> None:
        with suppress(msgspec.DecodeError, RecursionError):
            before = msgspec.msgpack.decode(state, type=_Baseline)
            self._open[batch.process.instance_id] = _Interval(batch, before)


class _Baseline(Struct, frozen=True, tag_field="version", tag=1):
    """A process's totals when its last interval ended. This is stored."""

    time_ns: int
    lifetime_ns: int = 0
    counts: dict[str, int] = {}
    busy_ns: dict[str, int] = {}
    shared_ns: int = 0


class _Interval:
    def __init__(self, first: Batch, before: _Baseline) -> None:
        self.before = before
        self._latest = first
        self._children: list[Event] = []

    def follow_the_clock(self, batch: Batch) -> Iterator[Trace]:
        """Ends the interval if the wall clock was stepped, or its root would span the step."""
        before = self.before
        step_ns = (batch.time_ns - before.time_ns) - (batch.lifetime_ns - before.lifetime_ns)
        # An end that is noticed late looks like a step forward.
        if step_ns < -_STEP_NS or (step_ns > _STEP_NS and not batch.ended):
            if self._latest.time_ns != batch.time_ns:
                yield from self.close()
            self.before = replace(self.before, time_ns=self.before.time_ns + step_ns)

    def add(self, batch: Batch) -> None:
        self._latest = batch
        if batch.events:
            self._children = _choose(self._children + batch.events)

    def close(self) -> Iterator[Trace]:
        """Gives the trace, unless the process was idle, and begins the next interval."""
        batch, children, before = self._latest, self._children, self.before
        # A process may have ended long before its last batch was read.
        end_ns = min(batch.time_ns, before.time_ns + batch.lifetime_ns - before.lifetime_ns)
        interval_ns = (min(before.time_ns, end_ns), end_ns)
        counts = _counts(batch)
        busy = {gpu.id: gpu.busy_ns for gpu in batch.devices if gpu.id and gpu.busy_ns is not None}
        shared_so_far_ns = sum(device.sharing.time_ns for device in batch.devices)
        added = {key: max(n - before.counts.get(key, 0), 0) for key, n in counts.items()}
        busy_ns = sum(max(ns - before.busy_ns.get(gpu, 0), 0) for gpu, ns in busy.items())
        shared_ns = shared_so_far_ns - before.shared_ns
        self.before = _Baseline(batch.time_ns, batch.lifetime_ns, counts, busy, shared_so_far_ns)
        self._children = []
        if not (children or busy_ns or any(added.values())):
            return

        # Zeros would crowd the few attributes that a trace viewer shows at a glance.
        attributes: dict[str, str | int | float | bool] = {k: n for k, n in added.items() if n}
        attributes["gputap.hook.state"] = visibility.status(batch)
        if busy and batch.state == "tracing":
            attributes["gputap.busy.time"] = busy_ns / 1e9
            attributes["gputap.busy.estimated"] = any(d.busy_estimated for d in batch.devices)
        if shared_ns > 0:
            attributes["gputap.shared.time"] = shared_ns / 1e9
        gpus = [device.id for device in batch.devices if device.id]
        if len(gpus) == 1:
            attributes["hw.id"] = gpus[0]
        yield Trace(
            batch.process,
            interval_ns,
            "GPU summary",
            attributes,
            interval_ns,
            children,
            batch.collectives,
        )


def _counts(batch: Batch) -> dict[str, int]:
    devices = batch.devices
    copies = [work for device in devices for work in device.copies.values()]
    collectives = [d.kernels[n] for d in devices for n in batch.collectives if n in d.kernels]
    return {
        "gputap.kernel.launches": sum(w.launches for d in devices for w in d.kernels.values()),
        "gputap.collective.launches": sum(work.launches for work in collectives),
        "gputap.graph.launches": sum(w.launches for d in devices for w in d.graphs.values()),
        "gputap.copy.operations": sum(work.launches for work in copies),
        "gputap.copy.io": sum(work.bytes for work in copies),
        "gputap.fill.operations": sum(device.fills.launches for device in devices),
        "gputap.fill.io": sum(device.fills.bytes for device in devices),
        "gputap.events.lost": sum(batch.lost.values()),
    }


def _choose(events: list[Event]) -> list[Event]:
    failures: list[MemoryCall] = []
    launches: defaultdict[str, list[Launch]] = defaultdict(list)
    for event in events:
        if isinstance(event, Launch):
            launches[event.kind].append(event)
        elif isinstance(event, MemoryCall) and event.error:
            failures.append(event)
    failures.sort(key=lambda call: call.action != "alloc")
    chosen: list[Event] = [*failures[:FAILED_ALLOCATIONS]]
    for kind, most in SLOWEST.items():
        if kind in launches:
            chosen += _names_in_turn(launches[kind], most)
    return chosen


def _names_in_turn(launches: list[Launch], most: int) -> list[Launch]:
    """Every name's slowest comes before any name's second, or one kernel would fill the trace."""
    seen: defaultdict[str, int] = defaultdict(int)
    turns: defaultdict[int, list[Launch]] = defaultdict(list)
    for launch in sorted(launches, key=lambda launch: launch.begin_ns - launch.end_ns):
        turns[seen[launch.name]].append(launch)
        seen[launch.name] += 1
        if len(seen) == most:
            break
    return [launch for turn in turns.values() for launch in turn][:most]
