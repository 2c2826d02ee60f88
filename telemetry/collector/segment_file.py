"""One segment's file: opening it, telling whether its process lives, and removing it."""

import fcntl
import os
import resource
from contextlib import suppress
from pathlib import Path

from telemetry.collector.directory import opened_folder, try_lock
from telemetry.native_hook.control import Control, read_control
from telemetry.native_hook.reader import Depth, SegmentReader


class SegmentFile:
    """Raises SegmentError if `path` is not a segment, and OSError if it cannot be opened."""

    def __init__(self, path: Path, depth: Depth) -> None:
        access = os.O_RDONLY if depth == "totals" else os.O_RDWR
        # A workload could swap either name for a link or a pipe since it was listed.
        with opened_folder(path.parent) as folder:
            self._file = os.open(path.name, access | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            self.uid = os.fstat(self._file).st_uid
            self.reader = SegmentReader(self._file, str(path), depth)
        except BaseException:
            os.close(self._file)
            raise

    def is_alive(self) -> bool:
        """A hook holds its file's lock for as long as its process lasts."""
        return not try_lock(self._file, fcntl.LOCK_SH)

    def control(self) -> Control:
        return read_control(self._file)

    def close(self, *, drained: bool = False) -> None:
        """With `drained`, a dead process's segment gives back the room that it no longer needs."""
        if drained and not self.is_alive():
            self.reader.hollow(self._file)
        self.reader.close()
        os.close(self._file)


def allow_many_segments() -> None:
    """Each one that is open takes a descriptor."""
    with suppress(OSError, ValueError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def remove_segment(path: Path) -> None:
    with suppress(OSError), opened_folder(path.parent) as folder:
        os.unlink(path.name, dir_fd=folder)
