"""Brings the operator's level to processes that wait their turn, or are no longer followed."""

from contextlib import closing, suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from telemetry.collector.levels import Wish, uphold_level
from telemetry.collector.quotas import Quota
from telemetry.collector.segment_file import SHORTAGES, SegmentFile
from telemetry.collector.sites import Site
from telemetry.errors import SegmentError


class Unfollowed:
    """Each is opened once for each wish, out of the openings that its tenant has to spare."""

    def __init__(self) -> None:
        self._told: WeakKeyDictionary[Site, dict[Path, Wish]] = WeakKeyDictionary()

    def tell(self, site: Site, paths: set[Path], wish: Wish, quota: Quota) -> bool:
        """`paths` are all that the site has. Returns whether some must be offered again."""
        before = self._told.get(site, {})
        told = self._told[site] = {path: wish for path in paths if before.get(path) == wish}
        for path in paths - told.keys():
            if quota.openings < 1:
                break
            quota.openings -= 1
            if _is_done_with(path, wish):
                told[path] = wish
        return len(told) < len(paths)


def _is_done_with(path: Path, wish: Wish) -> bool:
    """A user's change is left to run out, and the process then returns to its own level."""
    try:
        with suppress(SegmentError), closing(SegmentFile(path, "metrics")) as segment:
            if segment.is_alive():
                uphold_level(segment, wish)
    except OSError as error:
        return error.errno not in SHORTAGES
    return True
