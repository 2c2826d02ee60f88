"""A site is where one user's or one container's segments lie. Listing one takes bounded time."""

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from telemetry.collector.directory import MAX_ENTRIES_IN_A_FOLDER, SEGMENT, USER_FOLDER
from telemetry.collector.origin import Origin, pod_origin, read_pod
from telemetry.collector.waiting_room import WaitingRoom
from telemetry.collector.watches import Bell
from telemetry.config import DEFAULT_DIR
from telemetry.config.pod_file import SEGMENTS, PodFile
from telemetry.errors import SegmentError
from telemetry.events import Level

MAX_FOLDERS = 32  # Each takes a watch.
MAX_ENTRIES_OF_A_GUEST = 2048
_OPENED_WITHIN_S = 1  # A hook makes its folder private, and then opens it.

Watch = Callable[[Path], None]


class Site:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.level: Level | None = None
        self.bell = Bell()
        self.is_gone = False
        self.trouble = ""  # This and the next are as of the last listing.
        self.has_new_level = False
        self.seen: set[Path] = set()  # Those that need not be opened again.
        self.waiting_room = WaitingRoom()
        self._entries_left = 0

    def segments(self, watch: Watch) -> set[Path]:
        """`watch` is called for each folder before it is read, so that nothing falls between."""
        is_guest = self.origin.is_guest
        self._entries_left = MAX_ENTRIES_OF_A_GUEST if is_guest else MAX_ENTRIES_IN_A_FOLDER
        self.trouble, level_before = "", self.level
        found: set[Path] = set()
        for folder in () if self.is_gone else self._folders(watch):
            watch(folder)
            found.update(self._entries(folder, SEGMENT, folders=False))
        self.has_new_level = self.level != level_before
        return found

    def roots(self) -> Iterable[Path]:
        raise NotImplementedError

    def _folders(self, watch: Watch) -> Iterable[Path]:
        return self.roots()

    def _entries(self, folder: Path, pattern: re.Pattern[str], *, folders: bool) -> list[Path]:
        try:
            with os.scandir(folder) as listing:
                entries = list(islice(listing, self._entries_left))
                self._entries_left -= len(entries)
                if entries and not self._entries_left:
                    self.trouble = f"{folder} has too many entries, so some are ignored; tidy it"
                return [
                    folder / entry.name
                    for entry in entries
                    if pattern.fullmatch(entry.name)
                    and (entry.is_dir if folders else entry.is_file)(follow_symlinks=False)
                ]
        except PermissionError:
            self._note_closed(folder)
        except OSError:
            pass  # It has just been removed.
        return []

    def _note_closed(self, folder: Path) -> None:
        """Not in the default directory, where each user is meant to have a collector."""
        with suppress(OSError):
            is_settled = time.time() - folder.lstat().st_ctime > _OPENED_WITHIN_S
            if is_settled and folder.parent != Path(DEFAULT_DIR):
                self.trouble = (
                    f"{folder} is closed to this user, so any segments in it are not collected; "
                    "restart their programs with this release's hooks, or collect as its owner"
                )


class UserSite(Site):
    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self.folders: dict[str, tuple[int, int]] = {}  # By path: the inode and the mode.

    def roots(self) -> Iterable[Path]:
        return map(Path, self.folders)


class PodSite(Site):
    """Nothing is read from it until it has a pod.json. The last good one then holds."""

    def __init__(self, folder: Path) -> None:
        super().__init__(pod_origin(folder, PodFile(attributes={})))
        self._folder = folder
        self._pod: PodFile | None = None

    def roots(self) -> Iterable[Path]:
        return [self._folder]

    def _folders(self, watch: Watch) -> Iterable[Path]:
        watch(self._folder)
        self._read_pod()
        if self._pod is None:
            return []
        watch(self._folder / SEGMENTS)
        return self._entries(self._folder / SEGMENTS, USER_FOLDER, folders=True)[:MAX_FOLDERS]

    def _read_pod(self) -> None:
        try:
            pod = read_pod(self._folder)
        except FileNotFoundError:
            return
        except OSError as error:
            self.trouble = f"cannot read {error.filename} ({error.strerror}); open it to this user"
        except SegmentError as error:
            self.trouble = str(error)
            self._pod = self._pod or PodFile(attributes={})  # Better nameless than unseen.
        else:
            if pod != self._pod:
                self._pod, self.origin, self.level = pod, pod_origin(self._folder, pod), pod.level
