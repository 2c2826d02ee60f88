"""Turns one segment's readings into batches."""

import trio
from msgspec.structs import replace

from telemetry.collector.clock import UnixOffset, boot_ns
from telemetry.collector.device_totals import DeviceTotals
from telemetry.collector.identity import Surroundings, describe_process
from telemetry.collector.sharing.process import ProcessSharing
from telemetry.collector.sharing.tenants import Tenants
from telemetry.events import OTHER, Batch
from telemetry.names import Demangler, exportable
from telemetry.native_hook.reader import SegmentReader
from telemetry.native_hook.readings import Reading
from telemetry.native_hook.records import OpLabel

# Enough to empty the largest ring, but an end all the same if a writer keeps ahead of us.
_MAX_DRAINS = 200


class ProcessTotals:
    def __init__(
        self,
        reader: SegmentReader,
        uid: int,
        surroundings: Surroundings,
        demangler: Demangler,
        tenants: Tenants | None = None,
    ) -> None:
        identity = reader.identity()
        self._reader = reader
        self._demangler = demangler
        self._offset = UnixOffset()
        self._started_ns = identity.started_ns
        self._devices: list[DeviceTotals] = []
        self._device_of_op: dict[int, DeviceTotals] = {}
        self._labels: dict[int, OpLabel] = {}
        self._is_first = True
        self._events = 0
        self.process = describe_process(identity, uid, surroundings, self._offset.refreshed_ns())
        self._sharing = ProcessSharing(tenants, self.process.source, self._started_ns)
        self._last = Batch(
            process=self.process,
            time_ns=self.process.started_ns,
            ended=False,
            level="off",
            state="aside",
            reason="",
            lifetime_ns=0,
            traced_ns=0,
            devices=[],
            lost={},
            events=[],
        )

    async def next_batch(self, *, ended: bool) -> Batch:
        """Raises SegmentError if the segment can no longer be read."""
        for _ in range(_MAX_DRAINS):
            if self._reader.drain():
                break
            await trio.lowlevel.checkpoint()
        reading = self._reader.read()
        now_ns, to_unix_ns = boot_ns(), self._offset.refreshed_ns()
        last_seen_ns = max([reading.heartbeat_ns, *(gpu.last_end_ns for gpu in reading.devices)])
        until_ns = min(now_ns, last_seen_ns) if ended else now_ns
        reading = await self._sharing.sift(reading, until_ns, ended=ended)
        await self._take_in_ops(reading)
        self._take_in_counters(reading)

        # Time at "off" is known only up to the heartbeat.
        traced_until_ns = min(reading.heartbeat_ns, now_ns) if reading.level == "off" else until_ns
        traced_ns = 0 if reading.state == "aside" else traced_until_ns - self._started_ns
        traced_ns = max(self._last.traced_ns, traced_ns - reading.off_ns)
        devices = [
            totals.close_interval(
                device,
                suspects=[self._labels[op] for op in device.suspects],
                until_ns=until_ns,
                ended=ended,
                heartbeat_ns=min(reading.heartbeat_ns, now_ns),
                traced_ns=traced_ns,
                has_times=reading.state == "tracing",
            )
            for totals, device in zip(self._devices, reading.devices, strict=True)
        ]
        device_ids = [device.id for device in self._devices]
        batch = Batch(
            process=self.process,
            time_ns=max(now_ns + to_unix_ns, self.process.started_ns),
            ended=ended,
            level=reading.level,
            state=reading.state,
            reason=exportable(reading.reason),
            lifetime_ns=max(self._last.lifetime_ns, until_ns - self._started_ns),
            traced_ns=traced_ns,
            devices=[device for device in devices if device],
            lost=self._losses(reading, ended=ended),
            events=self._reader.events(self._labels, device_ids, to_unix_ns),
            notes=tuple(map(exportable, reading.notes)),
            events_before=self._events,
        )
        self._events += len(batch.events)
        batch = self._sharing.mark(batch, self._labels)
        self._last = replace(batch, events=[])
        return batch

    def last_batch_because(self, reason: str) -> Batch:
        """Ends the process's series at the last totals that could be read."""
        time_ns = max(boot_ns() + self._offset.refreshed_ns(), self._last.time_ns)
        last = replace(self._last, time_ns=time_ns, events_before=self._events)
        return replace(last, ended=True, state="aside", reason=reason)

    async def _take_in_ops(self, reading: Reading) -> None:
        for device in reading.devices[len(self._devices) :]:
            self._devices.append(DeviceTotals(device, is_host=not self._devices))
        distinct = list({op.name for op in reading.new_ops})
        names = dict(zip(distinct, await self._demangler.demangle(distinct), strict=True))
        readings = {op.number: op for op in reading.ops}
        for op in reading.new_ops:
            totals = self._device_of_op[op.number] = self._devices[op.device]
            name = "fill" if op.kind == "fill" else op.direction or names[op.name] or OTHER
            self._labels[op.number] = (op.kind, name, totals.id)
            time = totals.add_op(op, name)
            if reading.resumed and self._is_first:
                time.leave_out_the_past(readings[op.number])
        self._is_first = False
        for changed in reading.ops:
            self._device_of_op[changed.number].update_op(changed)

    def _take_in_counters(self, reading: Reading) -> None:
        names = {raw: exportable(raw) for raw in {counter.name for counter in reading.counters}}
        for counter in reading.counters:
            _, kernel, _ = self._labels[counter.op]
            self._device_of_op[counter.op].counters.add(kernel, names[counter.name], counter.gained)

    def _losses(self, reading: Reading, *, ended: bool) -> dict[str, int]:
        lost = reading.lost.copy()
        lost["counters"] += sum(device.counters.lost for device in self._devices)
        if ended:
            lost["unfinished"] += sum(device.awaited for device in self._devices)
        return self._last.lost | {
            cause: count for cause, count in lost.items() if count > self._last.lost.get(cause, 0)
        }
