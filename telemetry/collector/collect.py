"""The collector: it finds segments, follows them, and sets their levels."""

from contextlib import closing
from pathlib import Path

import trio
from msgspec import UNSET

from telemetry import faults
from telemetry.collector.checkpoint.store import Checkpoints
from telemetry.collector.discovery import Discovery
from telemetry.collector.follower import Collected, Follower, Manner
from telemetry.collector.levels import (
    LevelAnswer,
    LevelRequest,
    OperatorLevels,
    change_level,
    exceeds,
)
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.roster import Entry, Roster
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.sites import Site
from telemetry.events import Level


class Collector:
    def __init__(self, directory: Path, manner: Manner, levels: OperatorLevels) -> None:
        self.checkpoints = Checkpoints(directory)
        self._directory = directory
        self._manner = manner
        self._levels = levels
        self._follower = Follower(manner, levels, self.checkpoints)
        self._roster = Roster(manner.depth, self.checkpoints, self._follower.memory)
        self._finding = trio.CancelScope()
        self.tenants, self.recent = self._follower.tenants, self._follower.recent

    async def run(
        self,
        batches: trio.MemorySendChannel[Collected],
        *,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Send each process's batches until `stop`, then one more of each, and close `batches`."""
        async with batches, trio.open_nursery() as pumping:
            self._follower.start(pumping)
            try:
                await self._find_and_follow(batches, task_status)
            finally:
                await self._follower.aclose()
            pumping.cancel_scope.cancel()

    def stop(self) -> None:
        self._finding.cancel()

    def release(self, instance_id: str) -> None:
        """An ended process's totals are safe, so its segment and checkpoint can go."""
        self._roster.release(instance_id)

    def any_alive(self) -> bool:
        return any(segment.is_alive() for _, segment in self._roster.followed())

    def set_level(self, level: Level | None) -> None:
        """The operator's, until None. At "off", users' changes end and new ones are refused."""
        self._levels.at_run_time = level
        for entry, segment in self._roster.followed():
            self._follower.uphold_level(entry, segment)

    def set_max_level(self, most: Level) -> None:
        """In place of the setting. Call `set_level` next."""
        self._levels.most = most

    def change_levels(self, request: LevelRequest, uid: int) -> LevelAnswer:
        """On behalf of this user."""
        if exceeds(request.level, self._levels.most):
            return LevelAnswer(refusal=f"its max_level is {self._levels.most}; ask its operator")
        wanted, asked, switched_off, afterwards = set(request.instance_ids), [], [], set()
        for entry, segment in self._roster.followed():
            if entry.instance_id in wanted and uid in (0, segment.uid):
                asked.append(entry.instance_id)
                if (wish := self._levels.wish_for(entry.site.level)).is_switched_off:
                    switched_off.append(entry.instance_id)
                else:
                    change_level(segment, request, wish.level)
                    afterwards.add(wish.level)
        own_level = afterwards.pop() if len(afterwards) == 1 else None
        return LevelAnswer(own_level, asked, switched_off=switched_off or UNSET)

    async def _find_and_follow(
        self, batches: trio.MemorySendChannel[Collected], task_status: trio.TaskStatus[None]
    ) -> None:
        async def follow(entry: Entry, segment: SegmentFile, totals: ProcessTotals) -> None:
            ended = False
            try:
                ended = await self._follower.follow(entry, segment, totals, batches)
            finally:
                self._roster.close(entry, drained=ended and not self._manner.transient)

        def take_up(entry: Entry, segment: SegmentFile) -> None:
            with faults.guard("opening a segment"):
                followers.start_soon(follow, entry, segment, self._follower.take_up(entry, segment))
                return
            self._roster.close(entry, drained=False)

        def on_listed(site: Site, found: set[Path]) -> bool:
            if site.has_new_level:
                self.set_level(self._levels.at_run_time)
            if waiting := self._roster.take_in(site, found, take_up):
                with faults.guard("setting a level"):
                    site.waiting_room.uphold_level(waiting, self._levels.wish_for(site.level))
            return bool(waiting)

        with closing(Discovery(self._directory, on_listed)) as discovery:
            async with trio.open_nursery() as followers:
                task_status.started()
                with self._finding:
                    await discovery.run()
                await discovery.look_once_more()
                self._follower.stopping.set()
