"""The spool's files. Every call here may wait for the disk.

SPOOL_DIR/spans-UID/STAMP-SPANS-INSTANCE.spans holds that many spans of one process. The name says
so, which makes a listing enough at the start, and tells what a damaged file has cost.
"""

import errno
import fcntl
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct

from telemetry.errors import SettingsError
from telemetry.exporters.otlp.backlog import frames
from telemetry.exporters.otlp.wire import Part

_NAME = re.compile(r"(\d{20})-([1-9]\d{0,8})-([\w-]{1,64})\.spans", re.ASCII)
_BLOCK_BYTES = 4096
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class SpoolFile(Struct, frozen=True, gc=False, order=True):
    stamp: int  # Later files have greater ones.
    spans: int
    instance_id: str
    length: int

    @property
    def name(self) -> str:
        return f"{self.stamp:020}-{self.spans}-{self.instance_id}.spans"

    @property
    def size(self) -> int:
        """The room that it takes."""
        return -(-self.length // _BLOCK_BYTES) * _BLOCK_BYTES


def own_folder_in(spool_dir: str | Path) -> Path:
    """A volume that is mounted for the purpose is often open to all."""
    return Path(spool_dir, f"spans-{os.geteuid()}")


class SpoolFolder:
    """Holds the folder's lock. Raises SettingsError if it cannot be used."""

    def __init__(self, spool_dir: str) -> None:
        self.path = own_folder_in(spool_dir)
        try:
            self._folder = _open_private(self.path)
        except BlockingIOError:
            raise SettingsError(
                f"another collector uses the spool in {spool_dir}; give each its own spool_dir"
            ) from None
        except OSError as error:
            raise SettingsError(
                f"cannot use {self.path} for the spool ({error.strerror}); "
                "set spool_dir to a writable directory"
            ) from None

    def close(self) -> None:
        os.close(self._folder)

    def list_files(self) -> list[SpoolFile]:
        """Oldest first."""
        found = []
        with os.scandir(self._folder) as listing:
            for entry in listing:
                with suppress(OSError):
                    if (name := _NAME.fullmatch(entry.name)) and entry.is_file():
                        length = entry.stat().st_size
                        found.append(SpoolFile(int(name[1]), int(name[2]), name[3], length))
        return sorted(found)

    def write(self, files: Iterable[tuple[SpoolFile, bytes]]) -> None:
        for file, data in files:
            frames.write(file.name, data, self._folder)

    def read(self, file: SpoolFile) -> list[Part]:
        """As much as is sound. Raises OSError only if a later try may do better."""
        try:
            parts = frames.read(file.name, Part, self._folder)
        except OSError as error:
            if error.errno in _SHORTAGES:
                raise
            return []
        is_as_named = all(part.instance_id == file.instance_id for part in parts)
        return parts if is_as_named and sum(part.items for part in parts) <= file.spans else []

    def remove(self, names: Iterable[str]) -> list[str]:
        """Returns those that are gone."""
        gone = []
        for name in names:
            with suppress(OSError):
                os.unlink(name, dir_fd=self._folder)
            if not os.access(name, os.F_OK, dir_fd=self._folder):
                gone.append(name)
        return gone


def _open_private(path: Path) -> int:
    path.parent.mkdir(0o700, exist_ok=True)
    path.mkdir(0o700, exist_ok=True)
    with ExitStack() as on_error:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        on_error.callback(os.close, folder)
        status = os.fstat(folder)
        if status.st_uid != os.geteuid():
            raise PermissionError(errno.EPERM, "it is another user's")
        if status.st_mode & 0o077:
            os.fchmod(folder, 0o700)
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        on_error.pop_all()
    return folder
