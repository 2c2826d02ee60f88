"""The node's directory, and in it a folder for each traced container."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from telemetry.config.pod_file import POD_FILE, PODS, SEGMENTS, PodFile
from telemetry.errors import DirectoryError
from telemetry.events import Level
from telemetry.inject.nri import tmpfs

COLLECTOR_ID = 65532  # Its user, and its group.
LIBRARIES = "lib"

_MAX_FILES = 1024  # In one container's folder. A size alone does not limit empty files.
_NAME = re.compile(r"[\w-]+_[\w-]+", re.ASCII)
_DRAFT = f"{POD_FILE}.new"


def prepare(directory: Path) -> None:
    """Gives the directory to the collector, apart from what the plugin keeps there.

    Those two are mounted, since the collector could put a link in place of a plain folder.
    """
    if directory.stat().st_uid != COLLECTOR_ID:
        if any(directory.iterdir()):  # It may be /run itself, or another collector's.
            raise DirectoryError(
                f"the node's {directory} holds files that are not this chart's; "
                "set node.dir to a folder that does not exist yet"
            )
        directory.chmod(0o700)
        os.chown(directory, COLLECTOR_ID, COLLECTOR_ID)
    tmpfs.mount(directory / PODS, f"mode=750,uid=0,gid={COLLECTOR_ID},size=64m")
    tmpfs.mount(directory / LIBRARIES, "mode=700,uid=0,size=1m")


class Folder:
    """The container can write to `segments` alone."""

    def __init__(self, directory: Path, name: str) -> None:
        self.name = name
        self.pod_uid = name.partition("_")[0]
        self._path = directory / PODS / name
        self.segments = self._path / SEGMENTS

    def make(self, description: PodFile, size_mib: int) -> None:
        """A container that starts again finds the segments that it left."""
        if not _NAME.fullmatch(self.name):
            raise ValueError(f"{self.name!r} cannot name a folder")
        self._path.mkdir(exist_ok=True)
        self._path.chmod(0o755)
        tmpfs.mount(self.segments, f"mode=1777,size={size_mib}m,nr_inodes={_MAX_FILES}")
        self._write(description)

    def set_level(self, level: Level) -> None:
        """The attributes stay as they were, so that no series changes under a running process."""
        description = msgspec.json.decode((self._path / POD_FILE).read_bytes(), type=PodFile)
        if description.level != level:
            self._write(msgspec.structs.replace(description, level=level))

    def holds_segments(self) -> bool:
        """Reads names only, and follows no link."""
        with suppress(OSError), opened(self.segments) as top:
            return any(_holds_segments(user, top) for user in os.listdir(top))
        return False

    def bytes_used(self) -> int:
        with suppress(OSError):
            room = os.statvfs(self.segments)
            return (room.f_blocks - room.f_bfree) * room.f_frsize
        return 0

    def remove(self) -> None:
        tmpfs.remove(self.segments)
        for name in (POD_FILE, _DRAFT):
            (self._path / name).unlink(missing_ok=True)
        self._path.rmdir()

    def _write(self, description: PodFile) -> None:
        draft = self._path / _DRAFT
        draft.write_bytes(msgspec.json.encode(description))
        draft.chmod(0o644)
        draft.replace(self._path / POD_FILE)


def folder_of(directory: Path, pod_uid: str, container: str) -> Folder:
    return Folder(directory, f"{pod_uid}_{container}")


def all_folders(directory: Path) -> list[Folder]:
    return [Folder(directory, name) for name in os.listdir(directory / PODS)]


def _holds_segments(user: str, parent: int) -> bool:
    with suppress(OSError), opened(user, parent) as folder, os.scandir(folder) as entries:
        return any(
            entry.name.endswith(".seg") and entry.is_file(follow_symlinks=False)
            for entry in entries
        )
    return False


@contextmanager
def opened(folder: Path | str, parent: int | None = None) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
