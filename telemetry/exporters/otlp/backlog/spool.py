"""Spans that wait on disk. The disk is touched only in threads, and by one task at a time."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import trio
from msgspec import Struct

from telemetry.exporters.otlp.backlog import frames
from telemetry.exporters.otlp.backlog.fair_queue import FairQueue
from telemetry.exporters.otlp.backlog.ledger import QUEUE_FULL, UNREADABLE, Ledger
from telemetry.exporters.otlp.backlog.spool_folder import SpoolFile, SpoolFolder
from telemetry.exporters.otlp.wire import MAX_REQUEST_BYTES, Part
from telemetry.exporters.traces import Trace

# Each takes about 400 bytes of memory.
MAX_FILES = 50_000
# After a failure, for how long the same is not tried again.
REST_S = 30.0

_log = logging.getLogger("gputap")

Result = TypeVar("Result")


class Request(Struct, frozen=True):
    parts: list[Part]
    files: list[SpoolFile] = []  # What it was made from: these, or else
    traces: list[Trace] = []  # these, or neither if an earlier collector left it.


def spans_by_process(parts: Iterable[Part]) -> Counter[str]:
    spans: Counter[str] = Counter()
    for part in parts:
        spans[part.instance_id] += part.items
    return spans


class Spool:
    def __init__(self, folder: SpoolFolder, max_bytes: int, ledger: Ledger) -> None:
        self.stores_from = self.lends_from = 0.0  # Times until which it rests.
        self._folder = folder
        self._ledger = ledger
        self._files: FairQueue[SpoolFile] = FairQueue(max_bytes, MAX_FILES)
        self._lent: set[SpoolFile] = set()  # Out of the queue: of a request that has no answer yet.
        self._to_remove = list(ledger.books.void_files)
        self._stamp = 0
        self._warned = self._in_thread = False

    @property
    def size(self) -> int:
        return self._files.size + self._lent_bytes()

    @property
    def has_files(self) -> bool:
        return bool(self._files)

    @property
    def needs_sweeping(self) -> bool:
        return bool(self._to_remove)

    def spans(self) -> Counter[str]:
        spans: Counter[str] = Counter()
        for file in (*self._files, *self._lent):
            if file.name not in self._ledger.books.void_files:
                spans[file.instance_id] += file.spans
        return spans

    async def open(self) -> None:
        """Finds what an earlier collector left."""
        try:
            files = await self._on_disk(self._folder.list_files)
        except OSError as error:
            self._fail(error)
            return
        for file in files:
            self._stamp = file.stamp
            if file.name not in self._ledger.books.void_files:
                self._enqueue(file)

    def close(self) -> None:
        if not self._in_thread:  # One that the disk holds up may yet use the folder.
            self._folder.close()

    async def store(self, parts: list[Part], *, as_copy: bool = False) -> bool:
        """All or none. They count from the ledger's next save; a copy, only if that is lost."""
        written = self._lay_out(parts)
        names = [file.name for file, _ in written]
        self._ledger.void(names)
        self.make_room(sum(file.size for file, _ in written))
        await self.sweep()
        try:
            await self._on_disk(partial(self._folder.write, written))
        except OSError as error:
            self._to_remove += names
            self._fail(error)
            return False
        if as_copy:
            self._lent.update(file for file, _ in written)
            return True
        self._ledger.unvoid(names)
        for file, _ in written:
            self._enqueue(file)
        self.make_room()
        return True

    def make_room(self, for_bytes: int = 0) -> None:
        for file in self._files.shed(self._lent_bytes() + for_bytes):
            self._ledger.lose(file.instance_id, QUEUE_FULL, file.spans)
            self._discard(file)

    async def sweep(self) -> None:
        self._ledger.save_changes()
        if names := self._to_remove.copy():
            self._ledger.unvoid(await self._on_disk(partial(self._folder.remove, names)))
            del self._to_remove[: len(names)]

    async def lend(self, max_spans: int) -> Request | None:
        """The oldest spans. They stay on disk until the request is given to `settle`."""
        # Lent files cannot make room, so they must be a small part of a small spool.
        room, files = min(MAX_REQUEST_BYTES, self._files.max_bytes // 8), list[SpoolFile]()
        while self._files:
            oldest = self._files.oldest()
            room, max_spans = room - oldest.length, max_spans - oldest.spans
            if files and min(room, max_spans) < 0:
                break
            files.append(self._files.pop())
        self._lent.update(files)
        try:
            parts = await self._on_disk(
                lambda: [p for file in files for p in self._folder.read(file)]
            )
        except OSError as error:
            self._lent.difference_update(files)
            for file in files:
                self._enqueue(file)
            self.lends_from = trio.current_time() + REST_S
            self._fail(error)
            return None
        return Request(parts, files)

    def settle(self, request: Request) -> None:
        self.disown(request)
        for file in request.files:
            self._lent.remove(file)
            self._discard(file)

    def disown(self, request: Request) -> None:
        """Makes its files mere copies, and counts what could not be read of them as lost."""
        unreadable: Counter[str] = Counter()
        for file in request.files:
            if file.name not in self._ledger.books.void_files:
                unreadable[file.instance_id] += file.spans
        self._ledger.void(file.name for file in request.files)
        for instance_id, spans in (unreadable - spans_by_process(request.parts)).items():
            self._ledger.lose(instance_id, UNREADABLE, spans)
            self._warn("some files of the spool in %s are damaged; check its disk")

    def _lay_out(self, parts: list[Part]) -> list[tuple[SpoolFile, bytes]]:
        """A file for each process, so that room can be made at the expense of one."""
        by_process = defaultdict(list)
        for part in parts:
            by_process[part.instance_id].append(part)
        laid_out = []
        for instance_id, own in by_process.items():
            self._stamp = max(self._stamp + 1, time.time_ns())
            data, spans = frames.pack(own), sum(part.items for part in own)
            laid_out.append((SpoolFile(self._stamp, spans, instance_id, len(data)), data))
        return laid_out

    def _enqueue(self, file: SpoolFile) -> None:
        tenant = self._ledger.tenants.get(file.instance_id, "")
        self._files.add(file, file.instance_id, file.size, tenant=tenant)

    def _lent_bytes(self) -> int:
        return sum(file.size for file in self._lent)

    def _discard(self, file: SpoolFile) -> None:
        self._ledger.void([file.name])
        self._to_remove.append(file.name)

    def _fail(self, error: OSError) -> None:
        self.stores_from = trio.current_time() + REST_S
        self._warn(
            "cannot use the spool in %s (%s), so spans wait in memory for now; check its disk",
            error.strerror,
        )

    def _warn(self, message: str, *details: object) -> None:
        if not self._warned:
            self._warned = True
            _log.warning(message, self._folder.path.parent, *details)

    async def _on_disk(self, work: Callable[[], Result]) -> Result:
        def flagged() -> Result:
            try:
                return work()
            finally:
                self._in_thread = False

        self._in_thread = True
        return await trio.to_thread.run_sync(flagged, abandon_on_cancel=True)
