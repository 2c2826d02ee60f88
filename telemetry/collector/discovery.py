"""Notices new segments at once, since a busy process fills its ring in a tenth of a second."""

import os
from contextlib import suppress
from pathlib import Path

import trio

from telemetry.collector.directory import segments_in, user_folders
from telemetry.native_hook.inotify import open_inotify, watch_for_entries

_RESCAN_S = 2.0
_RESCAN_UNWATCHED_S = 0.05
# A workload that keeps making files must not keep us scanning: wait this many times as long as
# the last scan took.
_REST_PER_SCAN = 4


class Discovery:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._is_watching = False
        self._rested_at = 0.0
        self._inotify: int | None = None
        with suppress(OSError):
            self._inotify = open_inotify()

    def close(self) -> None:
        if self._inotify is not None:
            os.close(self._inotify)

    def scan(self) -> set[Path]:
        # Each folder is watched before it is listed, so that no entry falls between the two.
        began = trio.current_time()
        self._is_watching = True
        self._watch(self._directory)
        found: set[Path] = set()
        for folder in user_folders(self._directory):
            self._watch(folder)
            found.update(segments_in(folder))
        ended = trio.current_time()
        self._rested_at = ended + _REST_PER_SCAN * (ended - began)
        return found

    async def wait_for_news(self) -> None:
        # On a whole second, when the collector wakes anyway.
        rescan_s = _RESCAN_S - trio.current_time() % 1
        with trio.move_on_after(rescan_s if self._is_watching else _RESCAN_UNWATCHED_S):
            if self._inotify is None:
                await trio.sleep_forever()
            await trio.lowlevel.wait_readable(self._inotify)
            with suppress(BlockingIOError):
                os.read(self._inotify, 1 << 16)
        await trio.sleep_until(self._rested_at)

    def _watch(self, folder: Path) -> None:
        if self._inotify is None:
            self._is_watching = False
            return
        try:
            watch_for_entries(self._inotify, folder)
        except (PermissionError, FileNotFoundError):
            pass  # There is nothing in it for us.
        except OSError:
            self._is_watching = False
