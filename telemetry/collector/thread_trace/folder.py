"""The folder that a trace is saved in. It ends up with the whole trace, or as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from telemetry.errors import SettingsError


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._made: set[str] = set()

    def append(self, name: str, data: bytes) -> None:
        """Raises SettingsError."""
        try:
            with (self.path / name).open("ab" if name in self._made else "xb") as file:
                self._made.add(name)
                file.write(data)
        except OSError as error:
            raise _unwritable(self.path, error) from None

    def open(self, name: str) -> BinaryIO:
        return (self.path / name).open("rb")

    def remove(self, name: str) -> None:
        if name in self._made:
            self._made.remove(name)
            with suppress(OSError):
                (self.path / name).unlink()

    def remove_all(self) -> None:
        for name in list(self._made):
            self.remove(name)


@contextmanager
def empty_folder(path: Path) -> Iterator[Folder]:
    """Raises SettingsError at once unless files can be saved there."""
    is_new = not os.path.lexists(path)
    folder = Folder(path)
    try:
        if is_new:
            path.mkdir()
        elif any(path.iterdir()):
            raise SettingsError(f"{path} is not empty; give --output a new or empty directory")
    except OSError as error:
        raise _unwritable(path, error) from None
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
