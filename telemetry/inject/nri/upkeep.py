"""Removes what no container uses any more: ended pods' folders, and old libraries."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import trio
from msgspec import Struct

from telemetry.inject.nri.folders import Folder, all_folders
from telemetry.inject.nri.libraries import Libraries
from telemetry.inject.nri.messages import Mount

# How long segments wait for a collector that is away, or whose backend is.
GRACE_S = 600

# Of all such folders together, whose memory no pod's limit covers any more. The largest go first.
MAX_WAITING_BYTES = 1 << 30

# Tidying starts this long after the runtime's list, which leaves out a container that it is still
# creating. That one needs its mounts' sources until it has started.
_SETTLE_S = 10

_LOOK_EVERY_S = 2

_log = logging.getLogger("gputap")


class _Use(Struct, frozen=True):
    sandbox_id: str
    sources: list[Path]


class Upkeep:
    """Removes nothing unless the runtime is there to say which containers it has."""

    def __init__(self, directory: Path, libraries: Libraries) -> None:
        self._directory = directory
        self._libraries = libraries
        self._uses: dict[str, _Use] = {}  # By container.
        self._unused_since: dict[Path, float] = {}
        self._changed = trio.Event()
        self._settled_at = math.inf

    @property
    def knows_containers(self) -> bool:
        return self._settled_at < math.inf

    def add(self, container_id: str, sandbox_id: str, mounts: Iterable[Mount]) -> None:
        sources = [Path(mount.source) for mount in mounts]
        if ours := [source for source in sources if source.is_relative_to(self._directory)]:
            self._uses[container_id] = _Use(sandbox_id, ours)
            for source in ours:
                self._unused_since.pop(source, None)

    def remove_container(self, container_id: str) -> None:
        if self._uses.pop(container_id, None):
            self._changed.set()

    def remove_sandbox(self, sandbox_id: str) -> None:
        for container_id, use in list(self._uses.items()):
            if use.sandbox_id == sandbox_id:
                self.remove_container(container_id)

    def resume(self) -> None:
        """Every container has been added."""
        self._settled_at = trio.current_time() + _SETTLE_S
        self._changed.set()

    def pause(self) -> None:
        self._settled_at = math.inf
        self._uses.clear()
        self._unused_since.clear()

    async def run(self) -> NoReturn:
        while True:
            await self._changed.wait()
            self._changed = trio.Event()
            while self.knows_containers and self._tidy():  # noqa: ASYNC110
                await trio.sleep(_LOOK_EVERY_S)

    def _tidy(self) -> bool:
        """Whether something is left for later."""
        now = trio.current_time()
        if now < self._settled_at:
            return True
        in_use = {source for use in self._uses.values() for source in use.sources}
        try:
            self._libraries.remove_other_versions(in_use)
            unused = [each for each in all_folders(self._directory) if each.segments not in in_use]
        except OSError as error:
            _log.warning("cannot tidy %s: %s", self._directory, error)
            return False
        self._unused_since = {
            each.segments: self._unused_since.get(each.segments, now) for each in unused
        }
        room = MAX_WAITING_BYTES
        for size, _, folder in sorted((each.bytes_used(), each.name, each) for each in unused):
            if folder.holds_segments():
                if size <= room and now - self._unused_since[folder.segments] < GRACE_S:
                    room -= size
                    continue
                _log.warning(
                    "dropping the last segments of %s: no collector took them", folder.name
                )
            del self._unused_since[folder.segments]
            _remove(folder)
        return bool(self._unused_since)


def _remove(folder: Folder) -> None:
    try:
        folder.remove()
    except OSError as error:
        _log.warning("cannot remove the folder %s: %s", folder.name, error)
