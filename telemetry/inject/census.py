"""Keeps a list of the processes that hold a GPU untraced, at a cost fit for repeating."""

import os
import time
from collections.abc import Container
from pathlib import Path

from telemetry.events import Untraced
from telemetry.inject import procfs
from telemetry.inject.procfs import Holder
from telemetry.inject.untraced import as_untraced, holder_in_its_own_right, holders

# Reading a process's mappings can hold it up.
_CLOSE_LOOK_EVERY_S = 30.0

# By PID: what a close look found, and when.
_Looks = dict[int, tuple[Holder | None, float]]


class Census:
    """Of this user's processes, or everyone's for root."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._looks: _Looks = {}
        self._hex_ids: set[str] | None = None

    def take(self, hex_ids: set[str]) -> None:
        """`hex_ids` are those of the segments there are. It hangs on a process that is stuck."""
        now_s = time.monotonic()
        if self._hex_ids is None:
            for found in holders():
                self._looks = self._looks | {found.pid: (found, now_s)}
        else:
            self._looks = self._look_again(hex_ids, now_s)
        self._hex_ids = hex_ids

    def untraced(self, hex_ids: set[str], traced_pids: Container[int]) -> list[Untraced]:
        # One whose segment has just gone is most likely on its way out.
        hex_ids = hex_ids | (self._hex_ids or set())
        return [
            untraced
            for holder, _ in self._looks.values()
            # It may have made a segment since it was looked at, or have ended.
            if holder and (holder.segments or holder.own_pid not in traced_pids)
            if (untraced := as_untraced(holder, self._directory, hex_ids))
            and procfs.owner_of(holder.pid) is not None
        ]

    def _look_again(self, hex_ids: set[str], now_s: float) -> _Looks:
        uid = os.geteuid()
        looks: _Looks = {}
        for pid in sorted(procfs.pids()):
            holder, looked_s = self._looks.get(pid, (None, -_CLOSE_LOOK_EVERY_S))
            if holder and any(segment.hex_id in hex_ids for segment in holder.segments):
                looks[pid] = holder, looked_s
            elif uid in (0, procfs.owner_of(pid)) and (
                (opened := procfs.opened_gpu(pid)) or holder
            ):
                is_old = now_s - looked_s >= _CLOSE_LOOK_EVERY_S
                if is_old or not opened or hex_ids != self._hex_ids:
                    holder, looked_s = holder_in_its_own_right(pid), now_s
                looks[pid] = holder, looked_s
        return looks
