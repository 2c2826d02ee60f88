"""Turns one segment's readings into batches."""

from collections.abc import Callable, Iterator

import trio
from msgspec.structs import replace

from telemetry.collector.checkpoint.saved import PROCESS, Saved
from telemetry.collector.clock import UnixOffset, boot_ns, without_jitter
from telemetry.collector.continuity import Continuity, without_checkpoint
from telemetry.collector.identity import Surroundings, describe_process
from telemetry.collector.memory import PROCESS_BYTES, Share
from telemetry.collector.op_table import OpTable
from telemetry.collector.origin import NOWHERE, Origin
from telemetry.collector.quotas import Turns
from telemetry.collector.sharing.process import ProcessSharing
from telemetry.collector.sharing.tenants import Tenants
from telemetry.events import Batch, owner_of
from telemetry.names import exportable
from telemetry.names.demangler import Demangler
from telemetry.native_hook.flight import read_flight
from telemetry.native_hook.reader import SegmentReader
from telemetry.native_hook.readings import Reading
from telemetry.native_hook.tape import Tape

# Enough to empty the largest ring, but an end all the same if a writer keeps ahead of us.
_MAX_DRAINS, _DRAINS_PER_MIB = 200, 2


class ProcessTotals:
    """Make it before the first drain. `recall` may put a checkpoint in place of a fresh start."""

    def __init__(
        self,
        reader: SegmentReader,
        uid: int,
        surroundings: Surroundings,
        demangler: Demangler,
        tenants: Tenants | None = None,
        recall: Callable[[Saved], Saved] = lambda fresh: fresh,
        origin: Origin = NOWHERE,
        turns: Turns | None = None,
        share: Share | None = None,
    ) -> None:
        identity = reader.identity()
        self._reader = reader
        self._turns, self.share = turns or Turns(), share or Share()
        self._offset = UnixOffset()
        self._started_ns = identity.started_ns
        process = describe_process(identity, uid, surroundings, origin, self._offset.refreshed_ns())
        saved = recall(Saved(without_checkpoint(process, reader)))
        earlier = self._earlier = saved.process
        self.process = replace(process, started_ns=earlier.started_ns, resource=earlier.resource)
        self._continuity = Continuity(earlier, reader, self._started_ns)
        self._ops = OpTable(saved, demangler)
        self._sharing = ProcessSharing(
            tenants, process.source, self._started_ns + earlier.lifetime_ns, owner_of(self.process)
        )
        self._own_bytes = PROCESS_BYTES + len(identity.environment)
        self._is_read, self._is_saved = False, False
        self._last = Batch(
            process=self.process,
            time_ns=self.process.started_ns,
            ended=False,
            level="off",
            state="aside",
            reason="",
            lifetime_ns=earlier.lifetime_ns,
            traced_ns=earlier.traced_ns,
            devices=[],
            lost=earlier.lost,
            events=[],
            events_before=earlier.events,
            anew_ns=earlier.anew_ns,
        )

    async def next_batch(self, *, ended: bool) -> Batch:
        """Raises SegmentError if the segment can no longer be read, and EvictedError."""
        self.share.check()
        await self._drain()
        whole = self._reader.read()
        self.weigh(len(whole.new_ops))
        self.share.check()
        now_ns, to_unix_ns = boot_ns(), self._offset.refreshed_ns()
        last_seen_ns = max([whole.heartbeat_ns, *(gpu.last_end_ns for gpu in whole.devices)])
        until_ns = min(now_ns, last_seen_ns) if ended else now_ns
        reading = await self._sharing.sift(whole, until_ns, ended=ended)
        if reading.new_ops:
            async with self._turns.naming:
                self.share.check()
                await self._ops.learn_names(reading)
            self.weigh(len(reading.new_ops))
            self.share.check()

        # Nothing is awaited from here on, so a checkpoint never holds half a batch.
        self._ops.take_in(reading)
        self._ops.place(self._continuity.lost_records, reading, ended=ended)

        # Time at "off" is known only up to the heartbeat.
        traced_until_ns = min(reading.heartbeat_ns, now_ns) if reading.level == "off" else until_ns
        traced_ns = 0 if reading.state == "aside" else traced_until_ns - self._started_ns
        traced_ns = max(self._last.traced_ns, traced_ns - reading.off_ns)
        devices = [
            totals.close_interval(
                device,
                suspects=[self._ops.labels[op] for op in device.suspects],
                until_ns=until_ns,
                ended=ended,
                heartbeat_ns=min(reading.heartbeat_ns, now_ns),
                traced_ns=traced_ns,
                has_times=reading.state == "tracing",
                is_final=self._earlier.ended,
            )
            for totals, device in zip(self._ops.devices, reading.devices, strict=True)
        ]
        self._follow_a_step_back(now_ns, to_unix_ns)
        device_ids = [device.id for device in self._ops.devices]
        flight = read_flight(
            self._reader,
            self._ops.labels,
            device_ids,
            silent_ns=0 if reading.state == "aside" else now_ns - reading.heartbeat_ns,
            now_ns=now_ns,
            to_unix_ns=to_unix_ns,
            ended=ended,
        )
        batch = Batch(
            process=self.process,
            time_ns=now_ns + to_unix_ns,
            ended=ended,
            level=reading.level,
            state=reading.state,
            reason=exportable(reading.reason),
            lifetime_ns=max(self._last.lifetime_ns, until_ns - self._started_ns),
            traced_ns=traced_ns,
            devices=[device for device in devices if device],
            lost=self._losses(reading, ended=ended),
            events=self._reader.events(self._ops.labels, device_ids, to_unix_ns),
            notes=tuple(map(exportable, reading.notes)),
            flight=flight,
            lost_earlier=self._earlier.lost,
            anew_ns=min(self._last.anew_ns, now_ns + to_unix_ns),
            stepped_ns=without_jitter(self._started_ns + to_unix_ns - self.process.started_ns),
        )
        batch = self._continuity.continued(self._sharing.mark(batch, self._ops.labels), reading)
        self._last = replace(
            batch, events=[], events_before=batch.events_before + len(batch.events)
        )
        self._is_read, self._is_saved = True, False
        return batch

    def last_batch_because(self, reason: str) -> Batch:
        """Ends the process's series at the last totals that could be read."""
        time_ns = max(boot_ns() + self._offset.refreshed_ns(), self._last.time_ns)
        return replace(self._last, time_ns=time_ns, ended=True, state="aside", reason=reason)

    def weigh(self, new_ops: int) -> None:
        self.share.weigh(self._own_bytes + self._ops.weight(new_ops))

    def tape_of(self, records: bytes, missed: int = 0) -> Tape:
        """Gives the reader's records their names, as known now."""
        device_ids = [device.id for device in self._ops.devices]
        return Tape(
            records, self._ops.labels.copy(), device_ids, self._offset.refreshed_ns(), missed
        )

    def changes(self) -> Iterator[tuple[str, object]]:
        """The parts of its checkpoint, as of the last batch, that may have changed since."""
        if not self._is_saved:
            self._is_saved = True
            yield from self._ops.changes()
            if self._is_read:
                devices = [device.saved(self._started_ns) for device in self._ops.devices]
                yield PROCESS, self._continuity.saved(self._last, devices)
            else:
                yield PROCESS, self._earlier

    async def _drain(self) -> None:
        turn = self._turns.draining
        if not turn.locked() and self._reader.drain():
            return
        async with turn:
            in_a_hurry = turn.statistics().tasks_waiting
            enough = _DRAINS_PER_MIB * (1 + (self._reader.start.size >> 20))
            for _ in range(min(enough, _MAX_DRAINS) if in_a_hurry else _MAX_DRAINS):
                if self._reader.drain():
                    break
                await trio.lowlevel.checkpoint()

    def _follow_a_step_back(self, now_ns: int, to_unix_ns: int) -> None:
        """A new start looks like a reset, so it moves only if the wall clock is now before it."""
        if now_ns + to_unix_ns < self.process.started_ns:
            self.process = replace(self.process, started_ns=self._started_ns + to_unix_ns)

    def _losses(self, reading: Reading, *, ended: bool) -> dict[str, int]:
        lost = self._continuity.losses(reading)
        lost["counters"] += sum(device.counters.lost for device in self._ops.devices)
        if ended:
            lost["unfinished"] += sum(device.awaited for device in self._ops.devices)
        return self._last.lost | {
            cause: count for cause, count in lost.items() if count > self._last.lost.get(cause, 0)
        }
