"""The segment directory. Its entries are made by workloads, so none is trusted.

DIR/collector.sock         the socket of the collector that holds DIR's lock
DIR/checkpoints-XXXXXXXX/  the checkpoints of the collectors of one user
DIR/UID/ID.seg             a process's segment, in its user's private folder
DIR/UID/run-XXXXXXXX/      a directory of the same shape, private to one `gputap run`
"""

import errno
import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from telemetry.config import DEFAULT_DIR
from telemetry.errors import DirectoryError

MAX_ENTRIES_IN_A_FOLDER = 20_000

_USER_FOLDER = re.compile(r"[0-9]{1,10}")
_SEGMENT = re.compile(r"[0-9a-f]{32}\.seg")
_CHECKPOINT_FOLDER = re.compile(r"checkpoints-[0-9a-f]{8}")
_RUN_FOLDER = re.compile(r"run-\w+")

# Far longer than a new `run` takes to lock its directory.
_ABANDONED_AFTER_S = 60


def unusable(directory: Path, error: OSError) -> DirectoryError:
    return DirectoryError(
        f"cannot use {directory} for segments ({error.strerror}); "
        "set GPUTAP_DIR to a writable directory with room"
    )


def ensure_directory(directory: Path) -> None:
    """Raises DirectoryError. Missing parents are not made: they mean a mistake."""
    try:
        with suppress(FileExistsError):
            directory.mkdir()
            if directory == Path(DEFAULT_DIR):
                directory.chmod(0o1777)
        os.close(os.open(directory, os.O_RDONLY | os.O_DIRECTORY))
    except OSError as error:
        raise unusable(directory, error) from None


def own_folder(directory: Path) -> Path:
    """This user's folder, made if need be. Raises DirectoryError."""
    ensure_directory(directory)
    folder = directory / str(os.geteuid())
    try:
        folder.mkdir(0o700, exist_ok=True)
        if folder.is_symlink() or folder.stat().st_uid != os.geteuid():
            raise PermissionError(errno.EPERM, f"{folder} is not this user's own folder")
    except OSError as error:
        raise unusable(directory, error) from None
    return folder


@contextmanager
def opened_folder(folder: Path, *, follow_link: bool = False) -> Iterator[int]:
    flags = os.O_RDONLY | os.O_DIRECTORY | (0 if follow_link else os.O_NOFOLLOW)
    descriptor = os.open(folder, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _entries(folder: Path, pattern: re.Pattern[str], *, folders: bool) -> list[Path]:
    try:
        with os.scandir(folder) as listing:
            return [
                folder / entry.name
                for entry in islice(listing, MAX_ENTRIES_IN_A_FOLDER)
                if pattern.fullmatch(entry.name)
                and (entry.is_dir if folders else entry.is_file)(follow_symlinks=False)
            ]
    except OSError:
        return []  # Another user's, or just removed.


def user_folders(directory: Path) -> list[Path]:
    return _entries(directory, _USER_FOLDER, folders=True)


def segments_in(folder: Path) -> list[Path]:
    return _entries(folder, _SEGMENT, folders=False)


def segment_paths(directory: Path) -> list[Path]:
    """Those of every user whose folder can be read."""
    return [path for folder in user_folders(directory) for path in segments_in(folder)]


def run_directories(folder: Path) -> list[Path]:
    return _entries(folder, _RUN_FOLDER, folders=True)


def checkpoint_folders(directory: Path) -> list[Path]:
    return _entries(directory, _CHECKPOINT_FOLDER, folders=True)


def with_its_runs(directory: Path) -> list[Path]:
    """`directory`, and then the private directories in it that can be read."""
    return [directory, *(run for each in user_folders(directory) for run in run_directories(each))]


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def private_directory(parent: Path) -> Iterator[Path]:
    """A directory for one `run`, removed at the end. Raises DirectoryError."""
    folder = own_folder(parent)
    _remove_abandoned_runs(folder)
    try:
        directory = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
    except OSError as error:
        raise unusable(parent, error) from None
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _remove_abandoned_runs(folder: Path) -> None:
    """Those of runs that were killed outright, once hooks have reclaimed their segments."""
    for directory in run_directories(folder):
        with suppress(OSError), opened_folder(directory) as descriptor:
            is_old = time.time() - os.fstat(descriptor).st_mtime > _ABANDONED_AFTER_S
            is_empty = not segment_paths(directory)
            if is_old and is_empty and try_lock(descriptor, fcntl.LOCK_EX):
                shutil.rmtree(directory)
