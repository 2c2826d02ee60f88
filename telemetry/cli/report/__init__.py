"""`gputap report`: recordings as one HTML page."""

import heapq
import logging
import os
import struct
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from telemetry.cli.display.progress import Progress
from telemetry.cli.options import settings_from
from telemetry.cli.output_file import spare_inputs
from telemetry.cli.report.content import content_of
from telemetry.config import Settings
from telemetry.diagnosis.across_nodes import AcrossNodes
from telemetry.errors import RecordingError, SettingsError
from telemetry.events import Batch
from telemetry.exporters.recording.frames import Start
from telemetry.exporters.recording.reader import Recording, open_recording
from telemetry.exporters.report.page import render_page
from telemetry.exporters.report.timeline import Timeline
from telemetry.exporters.summary import Summary, SummaryBuilder
from telemetry.wording import size

_log = logging.getLogger("gputap")


def main(arguments: Namespace) -> int:
    output, settings = Path(arguments.output), settings_from(arguments)
    with ExitStack() as stack:
        given = [stack.enter_context(open_recording(name)) for name in arguments.recordings]
        spare_inputs(output, arguments.config)
        _check_output(output)
        recordings = _distinct(given)
        progress = stack.enter_context(Progress())
        summary, timeline = _read(recordings, settings, progress)
        content = content_of(recordings, summary, timeline)
        page = render_page(content, timeline, lambda: progress.show("writing the page"))
    for recording in recordings:
        if recording.cut:
            _log.warning("%s; the report goes as far as that", recording.cut)
    try:
        output.write_bytes(page)
    except OSError as error:
        raise _cannot_write(output, error) from None
    _log.warning("wrote %s (%s); open it in a browser", output, size(len(page)))
    return 0


def _distinct(recordings: list[Recording]) -> list[Recording]:
    """Of a recording and its copies, the longest."""
    kept: dict[Start, Recording] = {}
    for recording in recordings:
        if (other := kept.setdefault(recording.start, recording)) is not recording:
            _log.warning("%s and %s are one recording; it counts once", other.name, recording.name)
            kept[recording.start] = max(other, recording, key=lambda each: each.size)
    return sorted(kept.values(), key=lambda each: each.start.started_ns)


def _read(
    recordings: list[Recording], settings: Settings, progress: Progress
) -> tuple[Summary, Timeline]:
    builder, timeline = SummaryBuilder(), Timeline()
    total = sum(recording.size for recording in recordings)

    def totals_in(recording: Recording) -> Iterator[Batch]:
        for batch in recording.batches():
            try:
                timeline.add(batch)
            except struct.error:
                raise RecordingError(
                    f"{recording.name} holds times that no clock gives; record it again"
                ) from None
            batch.events.clear()  # Or every recording would hold a batch of them at once.
            yield batch

    batches = heapq.merge(*map(totals_in, recordings), key=lambda batch: batch.time_ns)
    across = AcrossNodes(settings) if len(recordings) > 1 else None
    for batch in batches:
        builder.add(across.add(batch) if across else batch)
        if progress.is_due:
            done = sum(recording.position for recording in recordings)
            progress.show(f"reading: {min(1, done / total):.0%}" if total else "reading")
    return builder.finish(None), timeline


def _check_output(path: Path) -> None:
    """Before the reading, which may take minutes."""
    try:
        if not os.path.lexists(path):
            path.touch()
            path.unlink()
        elif path.is_dir() or not os.access(path, os.W_OK):
            path.open("a").close()  # For the reason.
    except OSError as error:
        raise _cannot_write(path, error) from None


def _cannot_write(path: Path, error: OSError) -> SettingsError:
    return SettingsError(f"cannot write {path} ({error.strerror}); give --output another file")
