"""A process that has long done nothing gets fewer batches. One look a beat is kept on them all."""

import trio

from telemetry.collector.segment_file import SegmentFile
from telemetry.events import BATCH_INTERVAL_S, DORMANT_INTERVAL_S


def until_beat_s(interval_s: float = BATCH_INTERVAL_S) -> float:
    """The beat is common, so that the collector wakes once for all its processes."""
    return interval_s - trio.current_time() % interval_s


class Dormancy:
    def __init__(self) -> None:
        self._sleepers: dict[SegmentFile, trio.CancelScope] = {}
        self._watcher = trio.lowlevel.ParkingLot()

    async def doze(self, segment: SegmentFile, stopping: trio.Event) -> None:
        """Until its next slow beat, or the first beat that finds a change."""
        with trio.move_on_after(until_beat_s(DORMANT_INTERVAL_S)) as self._sleepers[segment]:
            self._watcher.unpark_all()
            try:
                await stopping.wait()
            finally:
                del self._sleepers[segment]

    def wake(self, segment: SegmentFile) -> None:
        if sleep := self._sleepers.get(segment):
            sleep.cancel()

    async def watch(self) -> None:
        """Until cancelled."""
        while True:
            if not self._sleepers:
                await self._watcher.park()
            await trio.sleep(until_beat_s())
            for segment, sleep in self._sleepers.items():
                if segment.reader.has_news() or not segment.is_alive():
                    sleep.cancel()
