"""Tells a task that its folders have changed.

A watch fires once, and is set again when its folder is next listed. So whoever makes files without
end costs one event a listing, and cannot flood the queue that all share.
"""

import os
import select
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import trio

from telemetry.native_hook.inotify import (
    OVERFLOWED,
    fired_watches,
    open_inotify,
    unwatch,
    watch_once,
)


class Bell:
    """One task's watches."""

    def __init__(self) -> None:
        self.rung = trio.Event()
        self.is_deaf = False  # Some folder could not be watched.
        self.numbers: set[int] = set()
        self.earlier: set[int] = set()


class Watches:
    """For each listing: `begin`, `add` each folder before it is read, and `end`."""

    def __init__(self) -> None:
        self._bells: dict[int, Bell] = {}
        self._inotify: int | None = None
        with suppress(OSError):
            self._inotify = open_inotify()

    def close(self) -> None:
        if self._inotify is not None:
            os.close(self._inotify)

    def begin(self, bell: Bell) -> None:
        bell.rung, bell.is_deaf = trio.Event(), self._inotify is None
        bell.earlier, bell.numbers = bell.earlier | bell.numbers, set()

    def add(self, bell: Bell, folder: Path, *, follow_link: bool = False) -> None:
        if self._inotify is None:
            return
        try:
            number = watch_once(self._inotify, folder, follow_link=follow_link)
        except (PermissionError, FileNotFoundError, NotADirectoryError):
            return  # There is nothing in it for us.
        except OSError:
            bell.is_deaf = True
            return
        self._bells[number] = bell
        bell.numbers.add(number)

    def end(self, bell: Bell) -> None:
        """Gives back those that were not added again. A user may have only so many."""
        for number in bell.earlier - bell.numbers:
            if self._inotify is not None and self._bells.get(number) is bell:
                del self._bells[number]
                unwatch(self._inotify, number)
        bell.earlier = set()

    async def ring_bells(self) -> None:
        """Until cancelled."""
        while self._inotify is not None:
            await trio.lowlevel.wait_readable(self._inotify)
            for number in fired_watches(self._inotify):
                if number == OVERFLOWED:
                    for each in self._bells.values():
                        each.rung.set()
                elif bell := self._bells.pop(number, None):
                    bell.rung.set()


async def watch_mounts(on_change: Callable[[], None]) -> None:
    """Until cancelled. A mount hides a folder, and inotify says nothing of it."""
    with suppress(OSError), open("/proc/self/mounts", "rb") as mounts, select.epoll() as edges:  # noqa: ASYNC230
        # The file is always readable, and a change only shows as an edge.
        edges.register(mounts, select.EPOLLIN | select.EPOLLET)
        while True:
            await trio.lowlevel.wait_readable(edges)
            edges.poll(0)
            on_change()
