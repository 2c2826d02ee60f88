"""Mounts and unmounts filesystems in memory. These reach the node by mount propagation."""

import ctypes
import errno
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_READ_ONLY, _NO_SETUID, _NO_DEVICES, _NO_PROGRAMS, _REMOUNT = 1, 2, 4, 8, 32
_DETACH, _NO_FOLLOW = 2, 8

# What SELinux lets any container use. Mounts, not labels, keep one pod from another's folder.
_LABEL = "context=system_u:object_r:container_file_t:s0"

_libc = ctypes.CDLL(None, use_errno=True)


def mount(folder: Path, options: str, *, holds_programs: bool = False) -> None:
    """Makes `folder` if need be, and leaves one that is mounted already as it is."""
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    if folder.is_symlink():
        raise OSError(errno.ELOOP, "a link stands where a folder belongs", str(folder))
    if folder.is_mount():
        return
    flags = 0 if holds_programs else _NO_PROGRAMS
    if _has_selinux():
        with suppress(OSError):  # A kernel may have SELinux and no policy.
            _mount(folder, flags, f"{options},{_LABEL}")
            return
    _mount(folder, flags, options)


def seal(folder: Path) -> None:
    """Makes it read-only, wherever it is mounted."""
    _mount(folder, _REMOUNT | _READ_ONLY, "")


def is_sealed(folder: Path) -> bool:
    return folder.is_mount() and bool(os.statvfs(folder).f_flag & os.ST_RDONLY)


def remove(folder: Path) -> None:
    """Looks at nothing inside. The kernel frees it once no container and no open file holds it."""
    while folder.is_mount():
        _check(_libc.umount2(bytes(folder), _DETACH | _NO_FOLLOW), folder)
    with suppress(FileNotFoundError):
        folder.rmdir()


def _mount(folder: Path, flags: int, options: str) -> None:
    all_flags = ctypes.c_ulong(flags | _NO_SETUID | _NO_DEVICES)
    _check(_libc.mount(b"gputap", bytes(folder), b"tmpfs", all_flags, options.encode()), folder)


def _check(result: int, folder: Path) -> None:
    if result != 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), str(folder))


@cache
def _has_selinux() -> bool:
    return "selinuxfs" in Path("/proc/filesystems").read_text()
