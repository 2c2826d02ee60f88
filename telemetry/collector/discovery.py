"""Notices new segments at once, since a busy process fills its ring in a tenth of a second.

Each site has a task of its own, so one that is slow to list, or never still, delays no other.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import trio

from telemetry.collector.directory import USER_FOLDER, is_for_many_users, is_gone, pod_folders
from telemetry.collector.dormancy import until_beat_s
from telemetry.collector.origin import user_origin
from telemetry.collector.sites import MAX_FOLDERS, PodSite, Site, UserSite
from telemetry.collector.watches import Bell, Watches, watch_mounts
from telemetry.config.pod_file import PODS

MAX_USERS = 4096

# In case a change went unannounced. On whole seconds, when the collector wakes anyway.
_RELIST_DIRECTORY_S, _RELIST_SITE_S = 2.0, 10.0
_RELIST_UNWATCHED_S = 0.05
# Whoever keeps making files must not keep us listing: rest this many times as long as it took.
_REST_PER_LISTING = 19
_ENTRIES_IN_A_TURN = 256

# Is given a site and its segments. Returns whether some of them must be offered again.
OnListed = Callable[[Site, set[Path]], bool]
_Folders = dict[str, tuple[int, int]]


class Discovery:
    def __init__(self, directory: Path, on_listed: OnListed) -> None:
        self._directory = directory
        self._on_listed = on_listed
        self._watches = Watches()
        self._bell = Bell()
        self._sites: dict[int | Path, Site] = {}  # By the user, or by the pod's folder.
        self._has_pods = False
        self._listing_s = 0.0

    def close(self) -> None:
        self._watches.close()

    async def run(self) -> None:
        """Until cancelled."""
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._watches.ring_bells)
            while True:
                for site in await self._find_sites():
                    tasks.start_soon(self._attend, site)
                    if isinstance(site, PodSite) and not self._has_pods:
                        self._has_pods = True
                        tasks.start_soon(watch_mounts, self._ring_pods)
                await _wait(self._bell, self._listing_s, _RELIST_DIRECTORY_S)

    async def look_once_more(self) -> None:
        """After `run`."""
        await self._find_sites()
        for site in self._sites.values():
            self._on_listed(site, self._list(site))

    async def _attend(self, site: Site) -> None:
        while True:
            began_s = time.thread_time()
            found = self._list(site)
            listing_s = time.thread_time() - began_s
            some_wait = self._on_listed(site, found)
            if site.is_gone:
                return
            del found  # It may be large.
            await _wait(site.bell, listing_s, 1.0 if some_wait else _RELIST_SITE_S)

    def _list(self, site: Site) -> set[Path]:
        self._watches.begin(site.bell)
        found = site.segments(partial(self._watches.add, site.bell))
        self._watches.end(site.bell)
        return found

    def _ring_pods(self) -> None:
        for site in self._sites.values():
            if isinstance(site, PodSite):
                site.bell.rung.set()

    async def _find_sites(self) -> list[Site]:
        """Returns the new ones."""
        self._watches.begin(self._bell)
        self._watches.add(self._bell, self._directory, follow_link=True)
        users, has_pods = await self._list_directory()
        if has_pods:
            self._watches.add(self._bell, self._directory / PODS)
        pods = pod_folders(self._directory) if has_pods else []
        self._watches.end(self._bell)

        for key in self._sites.keys() - {*users, *pods}:
            # Not if we were only out of descriptors.
            if all(map(is_gone, self._sites[key].roots())):
                site = self._sites.pop(key)
                site.is_gone = True
                site.bell.rung.set()
        new: dict[int | Path, Site] = {pod: PodSite(pod) for pod in pods if pod not in self._sites}
        for uid in users.keys() - self._sites.keys():
            new[uid] = UserSite(user_origin(uid, among_many=is_for_many_users(self._directory)))
        self._sites |= new
        for uid, folders in users.items():
            if isinstance(site := self._sites[uid], UserSite) and site.folders != folders:
                site.folders = folders
                site.bell.rung.set()
        return list(new.values())

    async def _list_directory(self) -> tuple[dict[int, _Folders], bool]:
        """Users' folders by their owner, and whether pods have one. No junk can hide either."""
        users: dict[int, _Folders] = {}
        has_pods, self._listing_s, began_s = False, 0.0, time.thread_time()
        with suppress(OSError), os.scandir(self._directory) as listing:
            for count, entry in enumerate(listing, 1):
                has_pods |= entry.name == PODS
                if USER_FOLDER.fullmatch(entry.name):
                    _file_under_its_owner(entry, users)
                if count % _ENTRIES_IN_A_TURN == 0:
                    self._listing_s += time.thread_time() - began_s
                    await trio.lowlevel.checkpoint()
                    began_s = time.thread_time()
        self._listing_s += time.thread_time() - began_s
        return users, has_pods


def _file_under_its_owner(entry: os.DirEntry[str], users: dict[int, _Folders]) -> None:
    with suppress(OSError):
        status = entry.stat(follow_symlinks=False)
        if entry.is_dir(follow_symlinks=False) and (
            status.st_uid in users or len(users) < MAX_USERS
        ):
            folders = users.setdefault(status.st_uid, {})
            if len(folders) < MAX_FOLDERS or entry.name == str(status.st_uid):
                folders[entry.path] = status.st_ino, status.st_mode


async def _wait(bell: Bell, listing_s: float, at_most_s: float) -> None:
    rested_at = trio.current_time() + _REST_PER_LISTING * listing_s
    with trio.move_on_after(_RELIST_UNWATCHED_S if bell.is_deaf else until_beat_s(at_most_s)):
        await bell.rung.wait()
    if rested_at > trio.current_time():
        await trio.sleep_until(rested_at)
