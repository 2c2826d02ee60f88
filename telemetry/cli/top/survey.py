"""Gathers what there is to show, from the collector, from each `gputap run`, and from /proc."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Literal

import msgspec
import trio
from msgspec import Struct

from telemetry.collector.directory import segment_paths, with_its_runs
from telemetry.collector.onlooker import Onlooker
from telemetry.collector.station import ACTIVITY_REQUEST, ask, viewer_of, whose
from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from telemetry.events import Untraced
from telemetry.exporters.status import StatusBoard
from telemetry.exporters.status.activity import Activity, ProcessActivity, activities
from telemetry.inject.census import Census
from telemetry.names.demangler import Demangler

# What has not answered by then is drawn as it last was, so that it holds up nothing else.
_PATIENCE_S, _FIRST_PATIENCE_S = 0.5, 5.0
_CENSUS_PATIENCE_S = 10.0
_CENSUS_REST_S, _REST_PER_CENSUS = 3.0, 300  # Or that many times the processor time that it took.

Trouble = Literal["absent", "silent", "foreign"]


class Source(Struct, frozen=True):
    """One directory."""

    activity: Activity
    trouble: Trouble | None = None  # With its collector. If any, there are no times.


class Picture(Struct, frozen=True):
    directory: str
    main: Source
    runs: list[Source]
    untraced: list[Untraced]
    census_is_stuck: bool = False
    whose: str = ""

    @property
    def processes(self) -> list[ProcessActivity]:
        return [each for source in (self.main, *self.runs) for each in source.activity.processes]


class _Follower:
    """Asks a directory's collector; or, while none answers, reads the segments itself."""

    def __init__(self, directory: Path, settings: Settings, demangler: Demangler) -> None:
        self.latest = Source(Activity(None, []), "silent")
        self.refreshed = trio.Event()
        self.refreshed.set()
        self._directory, self._settings, self._demangler = directory, settings, demangler
        self._alone: tuple[Onlooker, Diagnosis, StatusBoard] | None = None

    async def refresh(self) -> None:
        answer = await trio.to_thread.run_sync(self._ask, abandon_on_cancel=True)
        if isinstance(answer, Activity):
            self.close()
            self.latest = Source(answer)
        else:
            self.latest = Source(Activity(None, await self._read()), answer)
        self.refreshed.set()

    def close(self) -> None:
        if self._alone:
            self._alone[0].close()
        self._alone = None

    def _ask(self) -> Activity | Trouble:
        try:
            answer = ask(self._directory, ACTIVITY_REQUEST)
            return "absent" if answer is None else msgspec.json.decode(answer, type=Activity)
        except TimeoutError:
            return "silent"
        except (ValueError, RecursionError, msgspec.DecodeError):
            return "foreign"

    async def _read(self) -> list[ProcessActivity]:
        onlooker, diagnosis, board = self._alone = self._alone or (
            Onlooker(self._directory, self._demangler),
            Diagnosis(self._settings),
            StatusBoard(),
        )
        for batch in await onlooker.batches():
            board.add(diagnosis.add(batch))
        return activities(board, viewer_of(self._directory))


class Survey:
    def __init__(
        self, directory: Path, settings: Settings, demangler: Demangler, nursery: trio.Nursery
    ) -> None:
        self._directory, self._settings = directory, settings
        self._demangler, self._nursery = demangler, nursery
        self._followers: dict[Path, _Follower] = {}
        self._census = Census(directory)
        self._counted = trio.Event()
        self._census_due_at = math.inf
        nursery.start_soon(self._keep_counting)

    async def look(self, patience_s: float | None = None) -> Picture:
        patience_s = patience_s or (_PATIENCE_S if self._followers else _FIRST_PATIENCE_S)
        directories = with_its_runs(self._directory)
        for gone in self._followers.keys() - directories:
            if self._followers[gone].refreshed.is_set():
                self._followers.pop(gone).close()
        for directory in directories - self._followers.keys():
            self._followers[directory] = _Follower(directory, self._settings, self._demangler)
        followers = [self._followers[directory] for directory in directories]
        for follower in followers:
            if follower.refreshed.is_set():
                follower.refreshed = trio.Event()
                self._nursery.start_soon(follower.refresh)
        with trio.move_on_after(patience_s):
            for follower in followers:
                await follower.refreshed.wait()
            await self._counted.wait()
        main, *runs = (follower.latest for follower in followers)
        pids = {each.status.pid for source in (main, *runs) for each in source.activity.processes}
        return Picture(
            str(self._directory),
            main,
            [run for run in runs if run.activity.processes],
            self._census.untraced(self._hex_ids(), pids),
            trio.current_time() > self._census_due_at,
            whose(self._directory),
        )

    async def settled_look(self) -> Picture:
        """For a frame that no other follows. A rate takes two readings."""
        picture = await self.look(_CENSUS_PATIENCE_S + _PATIENCE_S)
        if any(each.trouble and each.activity.processes for each in (picture.main, *picture.runs)):
            await trio.sleep(1)
            return await self.look(_CENSUS_PATIENCE_S)
        return picture

    def _hex_ids(self) -> set[str]:
        directories = with_its_runs(self._directory)
        return {path.stem for directory in directories for path in segment_paths(directory)}

    async def _keep_counting(self) -> None:
        def count() -> float:
            began_s = time.thread_time()
            self._census.take(self._hex_ids())
            return time.thread_time() - began_s

        while True:
            self._census_due_at = trio.current_time() + _CENSUS_PATIENCE_S
            took_s = await trio.to_thread.run_sync(count, abandon_on_cancel=True)
            self._census_due_at = math.inf
            self._counted.set()
            await trio.sleep(min(max(_CENSUS_REST_S, took_s * _REST_PER_CENSUS), 60))


@asynccontextmanager
async def surveying(directory: Path, settings: Settings) -> AsyncIterator[Survey]:
    async with aclosing(Demangler()) as demangler, trio.open_nursery() as nursery:
        yield Survey(directory, settings, demangler, nursery)
        nursery.cancel_scope.cancel()
