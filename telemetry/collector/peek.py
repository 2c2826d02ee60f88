"""The totals of a directory's live processes, read without draining or changing anything."""

from contextlib import aclosing, closing, suppress
from pathlib import Path

from telemetry.collector.directory import segment_paths
from telemetry.collector.origin import origin_of
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.segment_file import SegmentFile
from telemetry.errors import SegmentError
from telemetry.events import Batch
from telemetry.names.demangler import Demangler


async def peek(directory: Path) -> list[Batch]:
    batches = []
    async with aclosing(Demangler()) as demangler:
        for path in segment_paths(directory):
            with suppress(OSError, SegmentError), closing(SegmentFile(path, "totals")) as segment:
                if segment.is_alive():
                    origin = origin_of(directory, path)
                    totals = ProcessTotals(
                        segment.reader, segment.uid, {}, demangler, origin=origin
                    )
                    batches.append(await totals.next_batch(ended=False))
    return batches
