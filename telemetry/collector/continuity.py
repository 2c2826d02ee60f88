"""What one process's batches take over from earlier collectors, and leave for the next."""

from msgspec.structs import replace

from telemetry.collector.checkpoint.saved import SavedDevice, SavedProcess, SavedSharing
from telemetry.collector.lost_records import LostRecords
from telemetry.events import Batch, Process
from telemetry.native_hook.reader import SegmentReader
from telemetry.native_hook.readings import Reading

_KILLED = "collector_restart"
# The reader counts these, and so begins at 0. The segment has the other causes.
_READERS_LOSSES = ("invalid", "span_buffer_full")


def without_checkpoint(process: Process, reader: SegmentReader) -> SavedProcess:
    start = reader.start
    return SavedProcess(
        process.instance_id,
        process.started_ns,
        process.resource,
        start.lineage,
        start.taken,
        has_past=start.taken > 0,
    )


class Continuity:
    """Make it before the first drain. `started_ns` is on the boot clock."""

    def __init__(self, earlier: SavedProcess, reader: SegmentReader, started_ns: int) -> None:
        gone = reader.start.taken - earlier.taken
        self.lost_records = LostRecords(earlier.unplaced + gone)
        self._earlier = earlier
        self._killed = earlier.lost.get(_KILLED, 0) + gone
        self._taken, self._events = earlier.taken, earlier.events
        for index, device in enumerate(earlier.devices):
            begin_ns, end_ns = (started_ns + ns for ns in device.last_busy_ns)
            reader.resume_busy(index, device.busy.measured_ns, begin_ns, end_ns)

    def losses(self, reading: Reading) -> dict[str, int]:
        before = self._earlier.lost
        ours = {cause: before.get(cause, 0) + reading.lost[cause] for cause in _READERS_LOSSES}
        return reading.lost | ours | {_KILLED: self._killed}

    def continued(self, batch: Batch, reading: Reading) -> Batch:
        """Give it every batch, with the reading that it was made from."""
        sharing = self._earlier.sharing
        devices = [
            replace(gpu, sharing=sharing[gpu.id].added_to(gpu.sharing))
            if gpu.id in sharing
            else gpu
            for gpu in batch.devices
        ]
        batch = replace(batch, devices=devices, events_before=self._events)
        self._taken, self._events = reading.taken, self._events + len(batch.events)
        return batch

    def saved(self, latest: Batch, devices: list[SavedDevice]) -> SavedProcess:
        shared = [device for device in latest.devices if device.sharing.time_ns]
        return replace(
            self._earlier,
            started_ns=latest.process.started_ns,
            anew_ns=latest.anew_ns,
            taken=self._taken,
            has_past=False,
            ended=latest.ended,
            lifetime_ns=latest.lifetime_ns,
            traced_ns=latest.traced_ns,
            events=self._events,
            lost=latest.lost,
            unplaced=self.lost_records.unplaced,
            devices=devices,
            sharing={device.id: SavedSharing.of(device.sharing) for device in shared},
        )
