"""The segments that the collector has opened, until their files are gone."""

import errno
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from telemetry.collector.checkpoint.store import Checkpoints
from telemetry.collector.directory import is_gone
from telemetry.collector.memory import Memory
from telemetry.collector.quotas import Quota, Quotas
from telemetry.collector.segment_file import SegmentFile, remove_segment
from telemetry.collector.sites import Site
from telemetry.errors import SegmentError
from telemetry.native_hook.reader import Depth

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
# No UID is this high. A hook takes such a name for its folder if another user has taken its own.
_FIRST_SPARE_NUMBER = 1 << 32


@dataclass(eq=False)
class Entry:
    instance_id: str
    path: Path
    site: Site
    quota: Quota


class Roster:
    def __init__(self, depth: Depth, checkpoints: Checkpoints, memory: Memory) -> None:
        self._memory = memory
        self._depth = depth
        self._checkpoints = checkpoints
        self._quotas = Quotas()
        self._entries: dict[str, Entry] = {}
        self._open: dict[str, SegmentFile] = {}
        self._by_site: dict[Site, dict[Path, Entry]] = {}

    def followed(self) -> Iterator[tuple[Entry, SegmentFile]]:
        return ((self._entries[instance_id], file) for instance_id, file in self._open.items())

    def take_in(
        self, site: Site, found: set[Path], take_up: Callable[[Entry, SegmentFile], None]
    ) -> set[Path]:
        """Returns those that must wait. `take_up` is given each new one, and owes a `close`."""
        quota, kept = self._quotas.of(site.origin), self._by_site.get(site, {})
        if site.trouble:
            quota.complain(site.trouble)
        site.seen &= found
        for path in kept.keys() - found:
            self._drop_if_gone(kept[path])  # A hook has reclaimed it, or its pod has ended.
        for path in found - site.seen - kept.keys():
            if excess := self._quotas.exceeded_by(quota) or self._lack_of_memory(site):
                quota.complain(f"{excess}; the rest wait their turn")
                break
            quota.openings -= quota.is_guest
            segment = self._try_opening(path, site, quota)
            if segment and (entry := self._enter(segment, path, site, quota)):
                take_up(entry, segment)
        return found - site.seen - kept.keys()

    def close(self, entry: Entry, *, drained: bool) -> None:
        segment = self._open.pop(entry.instance_id)
        self._count(entry.quota, segment, -1)
        segment.close(drained=drained)

    def release(self, instance_id: str) -> None:
        """One that cannot be removed goes on counting against its tenant."""
        if entry := self._entries.get(instance_id):
            remove_segment(entry.path)
            if int(entry.path.parent.name) >= _FIRST_SPARE_NUMBER:
                with suppress(OSError):
                    entry.path.parent.rmdir()
            self._checkpoints.forget(instance_id)
            self._drop_if_gone(entry)

    def _lack_of_memory(self, site: Site) -> str | None:
        if site.origin.is_guest and not self._memory.admits(site.origin.team):
            return f"the collector's memory is nearly full, and {site.origin.team} has the most"
        return None

    def _try_opening(self, path: Path, site: Site, quota: Quota) -> SegmentFile | None:
        site.seen.add(path)
        try:
            return SegmentFile(path, self._depth)
        except SegmentError as error:
            quota.complain(str(error))
        except FileNotFoundError:
            pass
        except OSError as error:
            if error.errno in _SHORTAGES:
                site.seen.remove(path)
                quota.complain(f"some segments must wait ({error.strerror}); raise the limit")
            else:
                quota.complain(f"cannot open {path} ({error.strerror}); collect as its owner")
        return None

    def _enter(self, segment: SegmentFile, path: Path, site: Site, quota: Quota) -> Entry | None:
        instance_id = site.origin.instance_id(segment.reader.identity().instance_id)
        if instance_id in self._entries:
            quota.complain(f"{path} claims another process's identity, so it is ignored")
            segment.close()
            return None
        entry = self._entries[instance_id] = Entry(instance_id, path, site, quota)
        self._open[instance_id] = segment
        self._by_site.setdefault(site, {})[path] = entry
        self._count(quota, segment, 1)
        quota.kept += 1
        return entry

    def _count(self, quota: Quota, segment: SegmentFile, change: int) -> None:
        self._quotas.live += change
        quota.live += change
        quota.mapped_bytes += change * segment.reader.start.size

    def _drop_if_gone(self, entry: Entry) -> None:
        if entry.instance_id in self._open or not is_gone(entry.path):
            return
        del self._by_site[entry.site][entry.path]
        if not self._by_site[entry.site]:
            del self._by_site[entry.site]
        del self._entries[entry.instance_id]
        entry.quota.kept -= 1
        self._checkpoints.forget(entry.instance_id)
        self._checkpoints.discard(entry.path)
