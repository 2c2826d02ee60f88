"""The folder that a trace is saved in. It ends up with the whole trace, or as it was.

Root may be saving what a user's process sends, where that user can swap any name for a link. So
the folder and each file are opened once, and are written only through those descriptors.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from telemetry.collector.directory import opened_folder
from telemetry.errors import SettingsError


class Folder:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor
        self._files: dict[str, BinaryIO] = {}

    def append(self, name: str, data: bytes) -> None:
        """Raises SettingsError."""
        try:
            if name not in self._files:
                # Private, since a trace holds the program's code.
                flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_EXCL
                made = os.open(name, flags, 0o600, dir_fd=self._descriptor)
                self._files[name] = os.fdopen(made, "a+b")
            self._files[name].write(data)
            self._files[name].flush()
        except OSError as error:
            raise _unwritable(self.path, error) from None

    def file(self, name: str) -> BinaryIO:
        """For reading, until it is closed."""
        return self._files[name]

    def close(self, name: str) -> None:
        with suppress(OSError):  # Only after a failure to append, which has been raised.
            self._files[name].close()

    def remove(self, name: str) -> None:
        self.close(name)
        del self._files[name]
        with suppress(OSError):
            os.unlink(name, dir_fd=self._descriptor)

    def close_all(self) -> None:
        for name in self._files:
            self.close(name)

    def remove_all(self) -> None:
        for name in list(self._files):
            self.remove(name)


@contextmanager
def empty_folder(path: Path) -> Iterator[Folder]:
    """Raises SettingsError at once unless files can be saved there."""
    if os.path.islink(path):
        raise SettingsError(f"{path} is a link; give --output the directory itself")
    is_new = not os.path.lexists(path)
    with ExitStack() as stack:
        try:
            if is_new:
                path.mkdir()
            descriptor = stack.enter_context(opened_folder(path))
            if os.listdir(descriptor):
                raise SettingsError(f"{path} is not empty; give --output a new or empty directory")
        except OSError as error:
            raise _unwritable(path, error) from None
        folder = Folder(path, descriptor)
        stack.callback(folder.close_all)
        try:
            folder.append("probe", b"\n")
            folder.remove_all()
            yield folder
        except BaseException:
            folder.remove_all()
            if is_new:
                with suppress(OSError):
                    path.rmdir()
            raise


def _unwritable(path: Path, error: OSError) -> SettingsError:
    return SettingsError(
        f"cannot save the trace in {path} ({error.strerror}); give --output another directory"
    )
