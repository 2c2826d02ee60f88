"""Holds processes that wait their turn to the operator's level, as a follower does its own."""

from contextlib import closing, suppress
from pathlib import Path

import trio

from telemetry.collector.levels import Wish, uphold_level
from telemetry.collector.segment_file import SegmentFile
from telemetry.errors import SegmentError

VISITS_PER_S = 64


class WaitingRoom:
    """One site's. Its segments are visited in rounds, since each visit costs an opening."""

    def __init__(self) -> None:
        self._round: list[Path] = []
        self._lifeless: set[Path] = set()
        self._second: int | None = None

    def uphold_level(self, waiting: set[Path], wish: Wish) -> None:
        if (second := int(trio.current_time())) == self._second:
            return
        self._second = second
        self._lifeless &= waiting
        left = [path for path in self._round if path in waiting] or [*waiting - self._lifeless]
        self._round = left[VISITS_PER_S:]
        for path in left[:VISITS_PER_S]:
            with suppress(OSError):  # It has gone, or is tried again in the next round.
                if not _visit(path, wish):
                    self._lifeless.add(path)


def _visit(path: Path, wish: Wish) -> bool:
    """Returns whether it is the segment of a live process."""
    with suppress(SegmentError), closing(SegmentFile(path, "metrics")) as segment:
        if segment.is_alive():
            uphold_level(segment, wish)
            return True
    return False
