"""Opens the file that `--record` names, for this process alone."""

import errno
import fcntl
import os
import re
import socket
import stat
import time
from contextlib import suppress
from pathlib import Path

from telemetry.errors import RecordingError, SettingsError
from telemetry.exporters.recording.frames import MAGIC
from telemetry.exporters.recording.reader import open_recording

# Some cluster filesystems keep locks to one node, so a writer elsewhere shows only by its writing.
_RECENT_S = 30
_FULL = (errno.ENOSPC, errno.EDQUOT)


def expand_name(pattern: str) -> str:
    """%h is the host, %p our PID, and %% a percent sign."""
    meanings = {"h": socket.gethostname().replace("/", "_"), "p": str(os.getpid()), "%": "%"}
    return re.sub("%([hp%])", lambda found: meanings[found[1]], pattern)


def claim(name: str) -> int:
    """An empty file's descriptor. Raises OSError if the disk is full, or else SettingsError."""
    try:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(os.stat(name).st_mode):
                # Without blocking, so that a pipe with no reader is an error.
                file = os.open(name, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
                os.set_blocking(file, True)
                return file
            _remove_old(name)
        # Always a new file: whatever becomes of the locks, no two writers have the same one.
        file = os.open(os.path.realpath(name), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        _lock(file)
        return file
    except (BlockingIOError, FileExistsError):
        raise SettingsError(
            f"another gputap is recording to {name}; to give each its own file, "
            "put %h (the host) and %p (the process) in the name"
        ) from None
    except OSError as error:
        if error.errno in _FULL:
            raise
        raise SettingsError(
            f"cannot record to {name} ({error.strerror}); give --record another file"
        ) from None


def _lock(file: int) -> None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        pass  # This filesystem has no locks.


def _remove_old(name: str) -> None:
    with open(name, "r+b") as old:
        _lock(old.fileno())
        status = os.fstat(old.fileno())
        if not MAGIC.startswith(old.read(len(MAGIC))):
            raise SettingsError(
                f"{name} is not a recording, so it is not replaced; give --record another file"
            )
        is_recent = time.time() - status.st_mtime < _RECENT_S
        if (is_recent and _is_of_another_host(name)) or not os.path.samestat(status, os.stat(name)):
            raise FileExistsError
        Path(name).resolve().unlink()


def _is_of_another_host(name: str) -> bool:
    with suppress(RecordingError), open_recording(name) as recording:
        return recording.start.host != socket.gethostname()
    return False
