"""One process's totals on one device, by name."""

from collections.abc import Sequence
from typing import cast, get_args

from msgspec.structs import replace

from telemetry.collector.busy_time import BusyTime, running_ns
from telemetry.collector.checkpoint.saved import SavedDevice, SavedHistogram
from telemetry.collector.counter_totals import CounterTotals
from telemetry.collector.habits import Habits
from telemetry.events import Device, Direction, Work, WorkKind
from telemetry.names import exportable
from telemetry.native_hook.flight import suspects_name
from telemetry.native_hook.op_times import Interval, OpTimes
from telemetry.native_hook.readings import DeviceReading, NewOp
from telemetry.native_hook.records import OpLabel


class DeviceTotals:
    """`index` is its place in the segment, where the host comes first."""

    def __init__(
        self, index: int, first: DeviceReading, earlier: SavedDevice | None, times: OpTimes
    ) -> None:
        self.id = exportable(first.uuid) or "unknown" if index else ""
        self.counters = CounterTotals()
        self.habits = Habits(times)
        self.awaited = 0  # Launches whose record has not come.
        self._index, self._times = index, times
        self._earlier, self._latest = earlier, first
        self._model = exportable(first.model)
        self._work: dict[WorkKind, dict[str, Work]] = {kind: {} for kind in get_args(WorkKind)}
        self._shown = self._copy_of_work()  # Batches share it for as long as nothing changes.
        self._busy = BusyTime(earlier.busy if earlier else None)
        self._has_ops = self._any_timed = self._any_untimed = False
        self._graph_nodes_inexact = self._bytes_inexact = False

    def add_op(self, op: NewOp) -> None:
        self._has_ops = True
        self.habits.add_op(op)
        if op.kind in ("copy", "fill"):
            self._bytes_inexact |= op.inexact
        else:
            self._graph_nodes_inexact |= op.inexact

    def saved(self, started_ns: int) -> SavedDevice:
        latest = self._latest
        return SavedDevice(
            self._busy.saved(),
            (latest.last_begin_ns - started_ns, latest.last_end_ns - started_ns),
            SavedHistogram.of(latest.kernel_duration),
            SavedHistogram.of(latest.queue_delay),
        )

    def _estimate(self, unfinished: int, *, is_final: bool) -> Interval:
        if not self._has_ops:
            return Interval()
        found = self._times.close_interval(self._index, unfinished, self._work, is_final=is_final)
        if found.has_news:
            self._shown = self._copy_of_work()
        self.awaited = found.awaited
        self._any_timed |= found.any_timed
        self._any_untimed |= found.any_untimed
        return found

    def _copy_of_work(self) -> dict[WorkKind, dict[str, Work]]:
        return {kind: names.copy() for kind, names in self._work.items()}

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
        interval = self._estimate(reading.unfinished, is_final=is_final)
        has_transfers = bool(self._work["copy"] or self._work["fill"])
        self._busy.update(
            measured_ns=reading.busy_ns,
            traced_ns=traced_ns,
            newly_estimated_ns=interval.estimated_ns,
            pending_ns=interval.pending_ns,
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
            kernels=self._shown["kernel"],
            graphs=self._shown["graph"],
            copies=cast("dict[Direction, Work]", self._shown["copy"]),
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
            host_copies=self.habits.host_copies(),
            quiet_ns=self.habits.quiet_ns(traced_ns),
            oldest_suspects=tuple(dict.fromkeys(map(suspects_name, suspects))),
            oldest_suspects_complete=reading.suspects_complete,
        )
