"""Follows segments: one task for each, and one native thread that keeps them all drained."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import trio
from msgspec.structs import replace

from telemetry import faults
from telemetry.channels import pass_on
from telemetry.collector.checkpoint.resume import Resumption
from telemetry.collector.checkpoint.store import Checkpoints
from telemetry.collector.collectives import CollectiveMarker
from telemetry.collector.dormancy import Dormancy, until_beat_s
from telemetry.collector.launchers import slurm_task
from telemetry.collector.levels import OperatorLevels, uphold_level
from telemetry.collector.memory import EvictedError, Memory, Share
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.recent_tapes import RecentTapes
from telemetry.collector.roster import Entry
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.sharing.tenants import Tenants
from telemetry.errors import SegmentError
from telemetry.events import BATCH_INTERVAL_S, DORMANT_INTERVAL_S, Batch
from telemetry.names.collectives import Collectives
from telemetry.names.demangler import Demangler
from telemetry.native_hook.reader import Depth, Pump
from telemetry.native_hook.tape import Tape


@dataclass(frozen=True)
class Manner:
    """How every segment is followed."""

    depth: Depth
    overhead_budget: float | None = None  # To ask of every process.
    collectives: Iterable[str] = ()
    exponential: bool = False
    transient: bool = False  # No collector will come after, so it writes no checkpoints.
    taping: bool = False  # Each batch comes with a tape of all its events.
    dozing: bool = False  # A dormant process gets fewer batches.


class Collected(NamedTuple):
    batch: Batch
    tape: Tape | None  # See `Manner.taping`.


class Follower:
    def __init__(self, manner: Manner, levels: OperatorLevels, checkpoints: Checkpoints) -> None:
        self.tenants = Tenants()
        self.recent = RecentTapes()
        self.memory = Memory()
        self.stopping = trio.Event()
        self._manner = manner
        self._levels = levels
        self._checkpoints = checkpoints
        self._collectives = Collectives(manner.collectives)
        self._dormancy = Dormancy()
        self._pump = Pump()
        self._demangler = Demangler()

    def start(self, nursery: trio.Nursery) -> None:
        """After `aclose`, cancel the nursery."""
        nursery.start_soon(trio.to_thread.run_sync, self._pump.run)
        nursery.start_soon(self._dormancy.watch)

    async def aclose(self) -> None:
        self._pump.stop()
        await self._demangler.aclose()

    def take_up(self, entry: Entry, segment: SegmentFile) -> ProcessTotals:
        """Its ring is drained from now on. `follow` must come next."""
        reader, origin, quota = segment.reader, entry.site.origin, entry.quota
        if self._manner.transient:  # Its processes are all of the task that it was started in.
            origin = replace(origin, variables=slurm_task(os.environb))
        resumption = Resumption(self._checkpoints, entry.path, reader)
        wake = partial(self._dormancy.wake, segment)
        share = Share(self.memory if origin.is_guest else None, origin.team, wake)
        totals = ProcessTotals(
            reader,
            segment.uid,
            os.environb,
            self._demangler,
            self.tenants,
            resumption.recall,
            origin,
            quota.turns if origin.is_guest else None,
            share,
        )
        if not self._manner.transient:
            resumption.begin(
                entry.instance_id, totals.changes, quota.name if origin.is_guest else ""
            )
        if self._manner.exponential:
            reader.fold_exponential()
        if self._manner.taping:
            reader.start_tape()
        self.recent.add(entry.instance_id, reader, totals.tape_of, origin.tenant)
        totals.weigh(reader.op_count_at_start)  # A drain would take the memory.
        if not share.is_evicted:
            self._pump.add(reader, guest=id(quota) if origin.is_guest else 0)
        return totals

    async def follow(
        self,
        entry: Entry,
        segment: SegmentFile,
        totals: ProcessTotals,
        batches: trio.MemorySendChannel[Collected],
    ) -> bool:
        """Until its process ends or we stop. Returns whether it has ended."""
        collectives = CollectiveMarker(self._collectives)
        faults.watch(entry.instance_id)
        try:
            self.uphold_level(entry, segment)
            segment.reader.request_budget(self._manner.overhead_budget)
            while True:
                if is_last := self.stopping.is_set():
                    self._pump.remove(segment.reader)  # Later records are the next collector's.
                batch = None
                if not faults.is_dropped(entry.instance_id):
                    with faults.guard("reading a segment", totals.process):
                        read = await self._next_batch(entry, segment, totals)
                        batch = await collectives.mark(read)
                if not batch:
                    self._checkpoints.forget(entry.instance_id)  # It may have half a batch.
                    batch = totals.last_batch_because(faults.DROPPED)
                tape = totals.tape_of(*segment.reader.take_tape()) if self._manner.taping else None
                await pass_on(batches, Collected(batch, tape))
                if batch.ended and segment.is_alive():  # Its tracing would now be all cost.
                    segment.reader.request_level("off")
                if batch.ended or is_last:
                    return batch.ended
                await self._wait_for_next_batch(entry, segment, is_dormant=batch.is_dormant)
        finally:
            self._pump.remove(segment.reader)
            totals.share.close()
            faults.forget(entry.instance_id)
            with faults.guard("the flight recorder"):
                self.recent.retire(entry.instance_id)

    def uphold_level(self, entry: Entry, segment: SegmentFile) -> float:
        with faults.guard("setting a level"):
            return uphold_level(segment, self._levels.wish_for(entry.site.level))
        return math.inf

    async def _next_batch(self, entry: Entry, segment: SegmentFile, totals: ProcessTotals) -> Batch:
        try:
            # Death is judged first, so that the reading after it misses nothing.
            batch = await totals.next_batch(ended=not segment.is_alive())
        except SegmentError as error:
            entry.quota.complain(str(error))
            batch = totals.last_batch_because("its segment was truncated")
        except EvictedError:
            excess = f"the collector's memory is full, and {totals.share.team} has the most"
            entry.quota.complain(f"{excess}, so {entry.path} is no longer followed")
            batch = totals.last_batch_because(excess)
        if batch.ended:
            self._checkpoints.finish(entry.instance_id)
        elif batch.events and self._manner.depth == "all":
            self._checkpoints.save(entry.instance_id)  # Or they would count as lost as well.
        return batch

    async def _wait_for_next_batch(
        self, entry: Entry, segment: SegmentFile, *, is_dormant: bool
    ) -> None:
        # Once a batch, since the deadline is the workload's word.
        change_ends_s = self.uphold_level(entry, segment)
        if self._manner.dozing and is_dormant and change_ends_s > DORMANT_INTERVAL_S:
            await self._dormancy.doze(segment, self.stopping)
            return
        with trio.move_on_after(until_beat_s()):
            if change_ends_s < BATCH_INTERVAL_S:
                with trio.move_on_after(change_ends_s):
                    await self.stopping.wait()
                self.uphold_level(entry, segment)
            await self.stopping.wait()
