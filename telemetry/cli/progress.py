"""How far the reading of a recording has got, on a terminal, once it has taken a while."""

import sys
import time
from collections.abc import Iterator

from telemetry.cli.terminal import safe
from telemetry.events import Batch
from telemetry.exporters.recording.reader import Recording

_PAUSE_S = 0.5
_CLEAR_LINE = "\r\033[K"


def batches_with_progress(recording: Recording) -> Iterator[Batch]:
    is_wanted = sys.stderr and sys.stderr.isatty() and recording.size
    name, due, is_shown = safe(recording.name)[-40:], time.monotonic() + _PAUSE_S, False
    try:
        for batch in recording.batches():
            if is_wanted and time.monotonic() > due:
                share = min(1, recording.position / recording.size)
                _show(f"reading {name}: {share:.0%}")
                due, is_shown = time.monotonic() + _PAUSE_S, True
            yield batch
    finally:
        if is_shown:
            _show("")


def _show(text: str) -> None:
    print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
