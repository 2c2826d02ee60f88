"""Watches our descendants for any that hold a GPU, since /proc forgets them as they end."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import trio

from telemetry.events import Untraced
from telemetry.inject import procfs
from telemetry.inject.untraced import NO_CUDA_WORK, as_untraced, holder_in_its_own_right

_FIRST_REST_S, _LONGEST_REST_S = 0.02, 1.0
_REST_PER_LOOK = 200  # Times the processor time that a look took, on a crowded machine.
# Reading a process's mappings can hold it up, so it is done once, and once more in case it was
# still starting.
_CLOSE_LOOKS = 2
_MAX_HOLDERS = 4096


class Lookout:
    """Make it before the first descendant. A GPU held only between two looks is missed."""

    def __init__(self) -> None:
        self._known = procfs.pids()
        self._ancestor = procfs.our_pid()
        self._family: set[int] = set()
        self._close_looks: Counter[int] = Counter()
        self._holders: dict[int, procfs.Holder] = {}

    async def watch(self) -> None:
        """Until cancelled."""
        rest_s, took_s = _FIRST_REST_S, 0.0
        with suppress(RuntimeError):  # No thread is to be had.
            while len(self._holders) < _MAX_HOLDERS:
                await trio.sleep(max(rest_s, min(took_s * _REST_PER_LOOK, rest_s * 10)))
                # In a thread, since /proc hangs on a process that is stuck in a driver.
                took_s = await trio.to_thread.run_sync(self._look, abandon_on_cancel=True)
                rest_s = min(rest_s * 1.5, _LONGEST_REST_S)

    def untraced(self, directory: Path, traced: Mapping[str, int]) -> list[Untraced]:
        """`traced` has the PID of each instance id that did have a segment in `directory`."""
        hex_ids, pids = {each.replace("-", "") for each in traced}, set(traced.values())
        found = [
            untraced
            for holder in self._holders.copy().values()
            if holder.segments or holder.own_pid not in pids  # Or it made one after we looked.
            if (untraced := as_untraced(holder, directory, hex_ids))
        ]
        # A launcher opens the device just to count the GPUs for its workers.
        return [each for each in found if not (traced and each.reason == NO_CUDA_WORK)]

    def _look(self) -> float:
        began_s = time.thread_time()
        self._find_family()
        for pid in self._family:
            if self._close_looks[pid] < _CLOSE_LOOKS and procfs.opened_gpu(pid):
                self._close_looks[pid] += 1
                if holder := holder_in_its_own_right(pid):
                    self._holders[pid] = holder
        return time.thread_time() - began_s

    def _find_family(self) -> None:
        alive = procfs.pids()
        parents = {pid: procfs.parent_of(pid) for pid in alive - self._known}
        while children := {pid for pid, parent in parents.items() if self._is_ours(parent)}:
            self._family |= children
            parents = {pid: parent for pid, parent in parents.items() if pid not in children}
        for ended in self._family - alive:
            del self._close_looks[ended]
        self._known, self._family = alive, self._family & alive

    def _is_ours(self, pid: int | None) -> bool:
        return pid is not None and (pid == self._ancestor or pid in self._family)
