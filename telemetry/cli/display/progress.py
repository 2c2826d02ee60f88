"""How far long work has got, on a terminal, once it has taken a while."""

import sys
import time
from collections.abc import Iterator
from typing import Self

from telemetry.cli.display.terminal import safe
from telemetry.events import Batch
from telemetry.exporters.recording.reader import Recording

_PAUSE_S = 0.5
_CLEAR_LINE = "\r\033[K"


class Progress:
    """One line, which is gone at the end of the block."""

    def __init__(self) -> None:
        self._is_wanted = bool(sys.stderr and sys.stderr.isatty())
        self._due, self._is_shown = time.monotonic() + _PAUSE_S, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_shown:
            _show("")

    @property
    def is_due(self) -> bool:
        return self._is_wanted and time.monotonic() > self._due

    def show(self, text: str) -> None:
        if self.is_due:
            _show(text)
            self._due, self._is_shown = time.monotonic() + _PAUSE_S, True


def batches_with_progress(recording: Recording) -> Iterator[Batch]:
    name = safe(recording.name)[-40:]
    with Progress() as progress:
        for batch in recording.batches():
            if recording.size:
                progress.show(f"reading {name}: {min(1, recording.position / recording.size):.0%}")
            yield batch


def _show(text: str) -> None:
    print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
