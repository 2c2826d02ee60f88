"""Where checkpoints lie: DIR/checkpoints-XXXXXXXX/UID-ID, for the segment DIR/UID/ID.seg.

That of a segment in DIR/pods/FOLDER has "FOLDER+" before its name.

Workloads can write to DIR. So the folder is private to the collector's user, is reached through a
descriptor, and has a name that nobody can take first. Hooks do not look into it.
"""

import errno
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from telemetry.collector.directory import checkpoint_folders, is_gone
from telemetry.config.pod_file import PODS, SEGMENTS

_CHECKPOINT = re.compile(r"(?:(.+)\+)?([0-9]{1,10})-([0-9a-f]{32})")
_DRAFT = "draft"


class Folder:
    """It exists only while it is needed. Methods take a segment's path."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._path = directory
        self._descriptor: int | None = None
        for path in sorted(checkpoint_folders(directory)):
            with suppress(OSError):
                self._open(path)
                break

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
            with suppress(OSError):
                self._path.rmdir()

    def make(self) -> Path:
        """Returns a path to it that no workload can redirect, until `close`. Raises OSError."""
        # Someone may have tidied it away.
        if self._descriptor is None or os.fstat(self._descriptor).st_nlink == 0:
            path = self._directory / f"checkpoints-{os.urandom(4).hex()}"
            path.mkdir(0o700)
            self._open(path)
        return Path(f"/proc/self/fd/{self._descriptor}")

    def read(self, segment: Path, most_bytes: int) -> bytes:
        """Raises OSError."""
        if self._descriptor is None:
            raise FileNotFoundError
        with open(self._name_for(segment), "rb", opener=self._open_file) as file:
            return file.read(min(most_bytes, os.fstat(file.fileno()).st_size)) or b""

    def write(self, segment: Path, contents: bytes) -> None:
        """All or nothing, even if we are killed. Raises OSError."""
        self.make()
        # No fsync: it need not outlast the machine, since the process will not.
        folder = self._descriptor
        try:
            with open(_DRAFT, "xb", opener=self._open_file) as file:
                file.write(contents)
            os.rename(_DRAFT, self._name_for(segment), src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            self._unlink(_DRAFT)
            raise

    def remove(self, segment: Path) -> None:
        self._unlink(self._name_for(segment))

    def remove_orphans(self) -> None:
        """Those whose segment is known to be gone, and what a killed collector was writing."""
        if self._descriptor is None:
            return
        self._unlink(_DRAFT)
        with suppress(OSError):
            for match in filter(None, map(_CHECKPOINT.fullmatch, os.listdir(self._descriptor))):
                pod, user, name = match.groups()
                place = self._directory / PODS / pod / SEGMENTS if pod else self._directory
                if is_gone(place / user / f"{name}.seg"):
                    self._unlink(match[0])

    def _name_for(self, segment: Path) -> str:
        *way, user, _ = segment.parts[len(self._directory.parts) :]
        return f"{way[1]}+{user}-{segment.stem}" if way else f"{user}-{segment.stem}"

    def _open(self, path: Path) -> None:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            os.close(descriptor)
            raise PermissionError(errno.EPERM, f"{path} is not private to this user")
        if self._descriptor is None:
            self._descriptor = descriptor
        else:
            os.dup2(descriptor, self._descriptor, inheritable=False)
            os.close(descriptor)
        self._path = path

    def _open_file(self, name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=self._descriptor)

    def _unlink(self, name: str) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.unlink(name, dir_fd=self._descriptor)
