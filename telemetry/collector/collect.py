"""The collector: one task for each segment, and one native thread that keeps them all drained."""

import errno
import logging
import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import trio

from telemetry.channels import pass_on
from telemetry.collector.checkpoint.resume import Resumption
from telemetry.collector.checkpoint.store import Checkpoints
from telemetry.collector.collectives import CollectiveMarker
from telemetry.collector.discovery import Discovery
from telemetry.collector.dormancy import Dormancy, until_beat_s
from telemetry.collector.levels import (
    LevelAnswer,
    LevelRequest,
    change_level,
    exceeds,
    uphold_level,
)
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.recent_tapes import RecentTapes
from telemetry.collector.segment_file import SegmentFile, remove_segment
from telemetry.collector.sharing.tenants import Tenants
from telemetry.errors import SegmentError
from telemetry.events import BATCH_INTERVAL_S, DORMANT_INTERVAL_S, Batch, Level
from telemetry.names import Demangler
from telemetry.names.collectives import Collectives
from telemetry.native_hook.reader import Depth, Pump
from telemetry.native_hook.tape import Tape

MAX_PROCESSES = 4096

_MAX_COMPLAINTS = 100
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)

_log = logging.getLogger("gputap")


class Collector:
    """With `level` or `overhead_budget`, it asks that of every process that it finds.

    With `transient`, no collector will come after, and it writes no checkpoints. With `taping`,
    each batch has a tape of all its events, which must be fetched with `take_tape`. With
    `dozing`, a dormant process gets fewer batches.
    """

    def __init__(
        self,
        directory: Path,
        depth: Depth,
        *,
        level: Level | None = None,
        max_level: Level | None = None,
        overhead_budget: float | None = None,
        collectives: Iterable[str] = (),
        exponential: bool = False,
        transient: bool = False,
        taping: bool = False,
        dozing: bool = False,
    ) -> None:
        self.tenants = Tenants()
        self.checkpoints = Checkpoints(directory)
        self.recent = RecentTapes()
        self._directory = directory
        self._depth = depth
        self._level = level
        self._max_level = max_level
        self._overhead_budget = overhead_budget
        self._collectives = Collectives(collectives)
        self._exponential = exponential
        self._transient = transient
        self._taping = taping
        self._tapes: dict[int, Tape] = {}  # By the identity of batches on their way.
        self._dormancy = Dormancy() if dozing else None
        self._pump = Pump()
        self._demangler = Demangler()
        self._stopping = trio.Event()
        self._finding = trio.CancelScope()
        self._seen: set[Path] = set()
        self._followed: dict[str, SegmentFile] = {}
        self._paths: dict[str, Path] = {}  # Of those followed, and of the dead not yet released.
        self._complaints: set[str] = set()

    async def run(
        self,
        batches: trio.MemorySendChannel[Batch],
        *,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Send each process's batches until `stop`, then one more of each, and close `batches`."""
        async with batches, trio.open_nursery() as pumping:
            pumping.start_soon(trio.to_thread.run_sync, self._pump.run)
            if self._dormancy:
                pumping.start_soon(self._dormancy.watch)
            try:
                await self._find_and_follow(batches, task_status)
            finally:
                self._pump.stop()
                await self._demangler.aclose()
            pumping.cancel_scope.cancel()

    def stop(self) -> None:
        self._finding.cancel()

    def release(self, instance_id: str) -> None:
        """An ended process's totals are safe, so its segment and checkpoint can go."""
        if path := self._paths.pop(instance_id, None):
            remove_segment(path)
            self.checkpoints.forget(instance_id)

    def take_tape(self, batch: Batch) -> Tape:
        return self._tapes.pop(id(batch))

    def any_alive(self) -> bool:
        return any(segment.is_alive() for segment in self._followed.values())

    def change_levels(self, request: LevelRequest, uid: int) -> LevelAnswer:
        """On behalf of this user."""
        if exceeds(request.level, self._max_level):
            return LevelAnswer(refusal=f"its max_level is {self._max_level}; ask its operator")
        asked = []
        for instance_id in dict.fromkeys(request.instance_ids):
            segment = self._followed.get(instance_id)
            if segment and uid in (0, segment.uid):
                change_level(segment, request, self._level)
                asked.append(instance_id)
        return LevelAnswer(self._level, asked)

    async def _find_and_follow(
        self, batches: trio.MemorySendChannel[Batch], task_status: trio.TaskStatus[None]
    ) -> None:
        with closing(Discovery(self._directory)) as discovery:
            async with trio.open_nursery() as followers:
                task_status.started()
                with self._finding:
                    while True:
                        self._adopt(discovery.scan(), followers, batches)
                        await discovery.wait_for_news()
                self._adopt(discovery.scan(), followers, batches)
                self._stopping.set()

    def _adopt(
        self, found: set[Path], followers: trio.Nursery, batches: trio.MemorySendChannel[Batch]
    ) -> None:
        self._seen &= found
        for instance_id in self._paths.keys() - self._followed.keys():
            if self._paths[instance_id] not in found:  # A hook has reclaimed it.
                del self._paths[instance_id]
                self.checkpoints.forget(instance_id)
        for path in found - self._seen:
            if len(self._followed) >= MAX_PROCESSES:
                self._complain(f"more than {MAX_PROCESSES} processes; the rest wait their turn")
                return
            if (segment := self._open(path)) and (totals := self._take_up(path, segment)):
                followers.start_soon(self._follow, segment, totals, batches)

    def _take_up(self, path: Path, segment: SegmentFile) -> ProcessTotals | None:
        reader = segment.reader
        resumption = Resumption(self.checkpoints, path, reader)
        totals = ProcessTotals(
            reader, segment.uid, os.environb, self._demangler, self.tenants, resumption.recall
        )
        instance_id = totals.process.instance_id
        if instance_id in self._paths:
            self._complain(f"{path} claims another process's identity, so it is ignored")
            segment.close()
            return None
        self._paths[instance_id], self._followed[instance_id] = path, segment
        if not self._transient:
            resumption.begin(instance_id, totals.changes)
        if self._exponential:
            reader.fold_exponential()
        if self._taping:
            reader.start_tape()
        self.recent.add(instance_id, reader, totals.tape_of)
        self._pump.add(reader)
        return totals

    def _open(self, path: Path) -> SegmentFile | None:
        self._seen.add(path)
        try:
            return SegmentFile(path, self._depth)
        except SegmentError as error:
            self._complain(str(error))
        except FileNotFoundError:
            pass
        except OSError as error:
            if error.errno in _SHORTAGES:
                self._seen.remove(path)
                self._complain(f"some segments must wait ({error.strerror}); raise the limit")
            else:
                self._complain(f"cannot open {path} ({error.strerror}); collect as its owner")
        return None

    async def _follow(
        self, segment: SegmentFile, totals: ProcessTotals, batches: trio.MemorySendChannel[Batch]
    ) -> None:
        instance_id, collectives = totals.process.instance_id, CollectiveMarker(self._collectives)
        ended = False
        try:
            uphold_level(segment, self._level)
            segment.reader.request_budget(self._overhead_budget)
            while True:
                if is_last := self._stopping.is_set():
                    self._pump.remove(segment.reader)  # Later records are the next collector's.
                try:
                    # Death is judged first, so that the reading after it misses nothing.
                    batch = await totals.next_batch(ended=not segment.is_alive())
                except SegmentError as error:
                    self._complain(str(error))
                    batch = totals.last_batch_because("its segment was truncated")
                if ended := batch.ended:
                    self.checkpoints.finish(instance_id)
                elif batch.events and self._depth == "all":
                    self.checkpoints.save(instance_id)  # Or they would count as lost as well.
                batch = await collectives.mark(batch)
                if self._taping:
                    self._tapes[id(batch)] = totals.tape_of(*segment.reader.take_tape())
                await pass_on(batches, batch)
                if ended or is_last:
                    return
                await self._wait_for_next_batch(segment, is_dormant=batch.is_dormant)
        finally:
            del self._followed[instance_id]
            self._pump.remove(segment.reader)
            self.recent.retire(instance_id)
            segment.close(drained=ended and not self._transient)

    async def _wait_for_next_batch(self, segment: SegmentFile, *, is_dormant: bool) -> None:
        # Once a batch, since the deadline is the workload's word.
        change_ends_s = uphold_level(segment, self._level)
        if self._dormancy and is_dormant and change_ends_s > DORMANT_INTERVAL_S:
            await self._dormancy.doze(segment, self._stopping)
            return
        with trio.move_on_after(until_beat_s()):
            if change_ends_s < BATCH_INTERVAL_S:
                with trio.move_on_after(change_ends_s):
                    await self._stopping.wait()
                uphold_level(segment, self._level)
            await self._stopping.wait()

    def _complain(self, message: str) -> None:
        if message not in self._complaints and len(self._complaints) < _MAX_COMPLAINTS:
            self._complaints.add(message)
            _log.warning("%s", message)
