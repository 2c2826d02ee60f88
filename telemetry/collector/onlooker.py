"""Follows a directory's totals in a collector's absence, and drains and changes nothing."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from telemetry.collector.directory import segment_paths
from telemetry.collector.origin import origin_of
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.segment_file import SegmentFile
from telemetry.errors import SegmentError
from telemetry.events import Batch
from telemetry.names.demangler import Demangler


class Onlooker:
    """Unlike `peek`, it reads only what has changed, and demangles a name once."""

    def __init__(self, directory: Path, demangler: Demangler) -> None:
        self._directory = directory
        self._demangler = demangler
        self._followed: dict[Path, tuple[SegmentFile, ProcessTotals]] = {}
        self._seen: set[Path] = set()

    async def batches(self) -> list[Batch]:
        """One of each live process, and a last one of each that has just ended."""
        paths = set(segment_paths(self._directory))
        for path in paths - self._seen:
            with suppress(OSError, SegmentError):
                self._follow(path)
        self._seen = paths
        batches = []
        for path, (segment, totals) in list(self._followed.items()):
            try:
                batch = await totals.next_batch(ended=path not in paths or not segment.is_alive())
            except SegmentError:
                batch = totals.last_batch_because("its segment was truncated")
            if batch.ended:
                del self._followed[path]
                segment.close()
            # Times are in the ring. What is known without it would be too low.
            devices = [replace(device, busy_ns=None) for device in batch.devices]
            batches.append(replace(batch, devices=devices))
        return batches

    def close(self) -> None:
        while self._followed:
            self._followed.popitem()[1][0].close()

    def _follow(self, path: Path) -> None:
        segment = SegmentFile(path, "totals")
        try:
            if segment.is_alive():
                origin = origin_of(self._directory, path)
                totals = ProcessTotals(
                    segment.reader, segment.uid, {}, self._demangler, origin=origin
                )
                self._followed[path] = segment, totals
        finally:
            if path not in self._followed:
                segment.close()
