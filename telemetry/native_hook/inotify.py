"""Just enough of inotify to learn that a folder's entries have changed."""

import os
import struct
from collections.abc import Iterator

from telemetry.native_hook.bindings import c, last_os_error

OVERFLOWED = -1  # In place of a watch's number: any of them may have fired.

_IN_ATTRIB, _IN_MOVE, _IN_CREATE, _IN_DELETE = 0x4, 0xC0, 0x100, 0x200
_IN_ONLYDIR, _IN_DONT_FOLLOW, _IN_ONESHOT = 0x0100_0000, 0x0200_0000, 0x8000_0000
_EVENT = struct.Struct("=iIII")


def open_inotify() -> int:
    """A descriptor that becomes readable. Raises OSError."""
    descriptor: int = c.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    if descriptor < 0:
        raise last_os_error()
    return descriptor


def watch_once(descriptor: int, folder: os.PathLike[str], *, follow_link: bool) -> int:
    """Returns the watch's number, which stays the same until it fires. Raises OSError."""
    mask = _IN_ATTRIB | _IN_MOVE | _IN_CREATE | _IN_DELETE | _IN_ONLYDIR | _IN_ONESHOT
    mask |= 0 if follow_link else _IN_DONT_FOLLOW
    number: int = c.inotify_add_watch(descriptor, os.fsencode(folder), mask)
    if number < 0:
        raise last_os_error()
    return number


def unwatch(descriptor: int, number: int) -> None:
    c.inotify_rm_watch(descriptor, number)


def fired_watches(descriptor: int) -> Iterator[int]:
    try:
        events, offset = os.read(descriptor, 1 << 16), 0
    except BlockingIOError:
        return
    while offset < len(events):
        number, _, _, name_bytes = _EVENT.unpack_from(events, offset)
        offset += _EVENT.size + name_bytes
        yield number
