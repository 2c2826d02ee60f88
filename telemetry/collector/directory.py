"""The segment directory. Its entries are made by workloads, so none is trusted.

DIR/collector.sock         the socket of the collector that holds DIR's lock
DIR/checkpoints-XXXXXXXX/  the checkpoints of the collectors of one user
DIR/UID/ID.seg             a process's segment, in its user's private folder
DIR/UID/run-XXXXXXXX/      a directory of the same shape, private to one `gputap run`
DIR/pods/POD_CONTAINER/    made by a node's plugin: pod.json, and segments/UID/ID.seg
"""

import errno
import fcntl
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from telemetry.config import DEFAULT_DIR
from telemetry.config.pod_file import PODS, SEGMENTS
from telemetry.errors import DirectoryError

MAX_ENTRIES_IN_A_FOLDER = 20_000

USER_FOLDER = re.compile(r"[0-9]{1,10}")
SEGMENT = re.compile(r"[0-9a-f]{32}\.seg")
POD_FOLDER = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,199}")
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
    """Others' junk cannot hide this user's own."""
    found, own = _entries(directory, USER_FOLDER, folders=True), directory / str(os.geteuid())
    is_missed = own not in found and os.path.isdir(own) and not os.path.islink(own)
    return [own, *found] if is_missed else found


def pod_folders(directory: Path) -> list[Path]:
    """None if `pods` is neither root's nor ours, or others can write to it or to `directory`."""
    try:
        outer, pods = directory.stat(), (directory / PODS).lstat()
    except OSError:
        return []
    is_open = (outer.st_mode | pods.st_mode) & (stat.S_IWGRP | stat.S_IWOTH)
    is_trusted = pods.st_uid in (0, os.geteuid()) and not is_open
    return _entries(directory / PODS, POD_FOLDER, folders=True) if is_trusted else []


def is_for_many_users(directory: Path) -> bool:
    """An administrator has opened its users' segments to a collector: see core/access.h."""
    try:
        os.getxattr(directory, "system.posix_acl_default")
        return bool(directory.stat().st_mode & stat.S_ISVTX)
    except OSError:
        return False


def segments_in(folder: Path) -> list[Path]:
    return _entries(folder, SEGMENT, folders=False)


def segment_paths(directory: Path) -> list[Path]:
    """Those of every user and pod whose folder can be read."""
    places = [directory, *(pod / SEGMENTS for pod in pod_folders(directory))]
    return [path for place in places for each in user_folders(place) for path in segments_in(each)]


def run_directories(folder: Path) -> list[Path]:
    return _entries(folder, _RUN_FOLDER, folders=True)


def checkpoint_folders(directory: Path) -> list[Path]:
    """This user's, however much else is there."""
    found = []
    with suppress(OSError), os.scandir(directory) as listing:
        for entry in filter(lambda each: _CHECKPOINT_FOLDER.fullmatch(each.name), listing):
            with suppress(OSError):
                if entry.stat(follow_symlinks=False).st_uid == os.geteuid():
                    found.append(directory / entry.name)
    return found


def with_its_runs(directory: Path) -> list[Path]:
    """`directory`, and then the private directories in it that can be read."""
    return [directory, *(run for each in user_folders(directory) for run in run_directories(each))]


def is_gone(path: Path) -> bool:
    """Not merely out of reach."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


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
