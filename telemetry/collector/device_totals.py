"""One process's totals on one device, by name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast, get_args

from msgspec.structs import replace

from telemetry.collector.checkpoint.saved import SavedDevice, SavedHistogram, SavedOp
from telemetry.collector.counter_totals import CounterTotals
from telemetry.collector.estimate import BusyTime, OpTime, running_ns
from telemetry.collector.habits import Habits
from telemetry.events import Device, Direction, Work, WorkKind
from telemetry.names import exportable
from telemetry.native_hook.flight import suspects_name
from telemetry.native_hook.readings import DeviceReading, NewOp, OpReading
from telemetry.native_hook.records import OpLabel

# These are no part of busy time.
_TRANSFERS = ("copy", "fill")


# Its kind, name and totals, and the totals of every op of that kind and name.
_Op = tuple[WorkKind, str, OpTime, list[OpTime]]


class DeviceTotals:
    def __init__(self, first: DeviceReading, earlier: SavedDevice | None, *, is_host: bool) -> None:
        self.id = "" if is_host else exportable(first.uuid) or "unknown"
        self.counters = CounterTotals()
        self._earlier, self._latest = earlier, first
        self._awaited = 0
        self._habits = Habits()
        self._model = exportable(first.model)
        self._ops: dict[int, _Op] = {}
        self._namesakes: defaultdict[tuple[WorkKind, str], list[OpTime]] = defaultdict(list)
        self._changed: dict[int, _Op] = {}  # Ops; also those with launches pending.
        self._work: dict[WorkKind, dict[str, Work]] = {kind: {} for kind in get_args(WorkKind)}
        self._busy = BusyTime(earlier.busy if earlier else None)
        self._any_timed = self._any_untimed = False
        self._graph_nodes_inexact = self._bytes_inexact = False

    @property
    def awaited(self) -> int:
        """Launches whose record has not come."""
        return max(0, self._awaited)

    def add_op(self, op: NewOp, name: str, earlier: SavedOp) -> OpTime:
        time = OpTime(earlier, in_graph=op.in_graph, sampled=op.sampled)
        self._ops[op.number] = (op.kind, name, time, self._namesakes[op.kind, name])
        self._namesakes[op.kind, name].append(time)
        self._habits.add_op(op)
        if op.kind in _TRANSFERS:
            self._bytes_inexact |= op.inexact
        else:
            self._graph_nodes_inexact |= op.inexact
        return time

    def update_op(self, reading: OpReading, set_aside: int) -> None:
        _, _, time, _ = self._changed[reading.number] = self._ops[reading.number]
        self._habits.update_op(reading, time.launches)
        self._awaited -= time.awaited
        time.update(reading, set_aside)
        self._awaited += time.awaited

    def recount(self) -> None:
        """For when its ops were changed other than by `update_op`."""
        self._awaited = sum(time.awaited for _, _, time, _ in self._ops.values())
        self._changed.update(self._ops)

    def saved(self, started_ns: int) -> SavedDevice:
        latest = self._latest
        return SavedDevice(
            self._busy.saved(),
            (latest.last_begin_ns - started_ns, latest.last_end_ns - started_ns),
            SavedHistogram.of(latest.kernel_duration),
            SavedHistogram.of(latest.queue_delay),
        )

    def _estimate(self, unfinished: int, *, is_final: bool) -> tuple[int, int]:
        """Returns the busy time newly estimated, and that of the launches left pending.

        A launch is counted when it is queued, and may never run. We know how many are still
        queued but not which, so every op keeps back the same share.
        """
        changed = self._changed.values()
        pending = sum([time.pending for _, _, time, _ in changed])
        queued = max(0, unfinished - self.awaited)
        share = max(0, 1 - queued / pending) if pending and not is_final else 0
        estimated_ns = pending_ns = 0
        for kind, _, time, _ in changed:
            added_ns = time.estimate(share) if time.pending else 0
            if kind not in _TRANSFERS:
                estimated_ns += added_ns
                if unsettled := time.pending + time.doubtful:
                    pending_ns += round(unsettled * time.mean_ns)
                if not (time.in_graph or (self._any_timed and self._any_untimed)):
                    self._any_timed |= time.timed > 0
                    self._any_untimed |= time.has_untimed
        return estimated_ns, pending_ns

    def _add_up_by_name(self) -> None:
        added_up = set()
        for kind, name, time, namesakes in self._changed.values():
            if len(namesakes) == 1:
                work = time.work
            elif (kind, name) in added_up:
                continue
            else:
                added_up.add((kind, name))
                work = sum((each.work for each in namesakes), Work())
            if work.launches:
                self._work[kind][name] = work
        self._changed = {number: op for number, op in self._changed.items() if op[2].pending}

    def _with_earlier(self, reading: DeviceReading) -> DeviceReading:
        if not self._earlier:
            return reading
        return replace(
            reading,
            kernel_duration=self._earlier.kernel_duration.added_to(reading.kernel_duration),
            queue_delay=self._earlier.queue_delay.added_to(reading.queue_delay),
        )

    def close_interval(
        self,
        reading: DeviceReading,
        *,
        suspects: Sequence[OpLabel],
        until_ns: int,
        ended: bool,
        heartbeat_ns: int,
        traced_ns: int,
        has_times: bool,
        is_final: bool,
    ) -> Device | None:
        """None if the process has not used the device. `until_ns` is now, or its end.

        With `is_final`, an earlier collector has made the last estimates.
        """
        reading = self._latest = self._with_earlier(reading)
        estimated_ns, pending_ns = self._estimate(reading.unfinished, is_final=is_final)
        self._add_up_by_name()
        has_transfers = bool(self._work["copy"] or self._work["fill"])
        self._busy.update(
            measured_ns=reading.busy_ns,
            traced_ns=traced_ns,
            newly_estimated_ns=estimated_ns,
            pending_ns=pending_ns,
            running_ns=running_ns(reading, suspects, heartbeat_ns, has_transfers=has_transfers),
        )
        counters = self.counters.snapshot()
        has_worked = any(self._work.values()) or counters or suspects
        if not (
            has_worked or reading.memory or reading.queues_created or reading.wait_ns is not None
        ):
            return None

        is_idle = not (self._work["kernel"] or self._work["graph"])
        has_grounds = self._any_timed or is_idle or self._busy.total_ns > 0
        knows_busy = has_times and traced_ns > 0 and bool(self.id) and has_grounds
        oldest_ns = 0 if ended and not suspects else reading.oldest_ns
        return Device(
            id=self.id,
            model=self._model,
            kernels=self._work["kernel"].copy(),
            graphs=self._work["graph"].copy(),
            copies=cast("dict[Direction, Work]", self._work["copy"].copy()),
            memory=reading.memory,
            busy_ns=self._busy.total_ns if knows_busy else None,
            busy_estimated=self._any_untimed or self._busy.total_ns > reading.busy_ns,
            graph_nodes_inexact=self._graph_nodes_inexact,
            kernel_duration=reading.kernel_duration,
            queue_delay=reading.queue_delay,
            queues_created=reading.queues_created,
            queues_active=max(0, reading.queues_created - reading.queues_destroyed),
            oldest_age_ns=max(0, until_ns - oldest_ns) if oldest_ns else 0,
            wait_ns=reading.wait_ns,
            fills=sum(self._work["fill"].values(), Work()),
            bytes_inexact=self._bytes_inexact,
            counters=counters,
            waits=reading.waits,
            host_copies=self._habits.host_copies(),
            quiet_ns=self._habits.quiet_ns(traced_ns),
            oldest_suspects=tuple(dict.fromkeys(map(suspects_name, suspects))),
            oldest_suspects_complete=reading.suspects_complete,
        )
