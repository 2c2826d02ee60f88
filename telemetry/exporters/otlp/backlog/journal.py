"""The two files that a collector leaves for the next: its books, and the request on its way.

They lie beside the segments, in memory, so writing them takes no thread.
"""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from telemetry.exporters.otlp.backlog import frames
from telemetry.exporters.otlp.wire import Part

# So that adding to one that was read cannot overflow what is written.
_Count = Annotated[int, Meta(ge=-(2**56), le=2**56)]

_log = logging.getLogger("gputap")


class Account(Struct, omit_defaults=True):
    """Of a process whose segment still exists."""

    events_seen: _Count = 0  # In all its batches so far.
    lost: dict[str, _Count] = {}
    maker_state: bytes = b""
    ended: bool = False  # Its last batch has been made into traces.


class Books(Struct):
    """Fields may be added, with defaults. Anything else needs a new `frames.VERSION`."""

    since_ns: int
    every_event: bool = False  # Each event became a span.
    produced: _Count = 0
    traces: _Count = 0
    sent: _Count = 0
    lost: dict[str, _Count] = {}  # By cause.
    waiting: dict[str, _Count] = {}  # These two: by instance id.
    accounts: dict[str, Account] = {}
    has_request: bool = False  # The journal's request is whole, and has had no final answer.
    void_files: set[str] = set()  # Spool files whose spans are accounted for in some other way.


class Journal:
    """With no folder it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._warned = False

    def read_books(self) -> Books | None:
        with suppress(OSError):
            if self._folder:
                return next(iter(frames.read(self._folder / "spans.ledger", Books)), None)
        return None

    def read_request(self) -> list[Part]:
        with suppress(OSError):
            if self._folder:
                return frames.read(self._folder / "spans.request", Part)
        return []

    def write_books(self, books: Books) -> None:
        self._write("spans.ledger", [books])

    def write_request(self, parts: list[Part]) -> bool:
        return self._write("spans.request", parts)

    def remove_books(self) -> None:
        self._remove("spans.ledger")

    def remove_request(self) -> None:
        self._remove("spans.request")

    def _write(self, name: str, contents: list[Books] | list[Part]) -> bool:
        if not self._folder:
            return False
        try:
            frames.write(self._folder / "spans.new", frames.pack(contents))
            (self._folder / "spans.new").replace(self._folder / name)
        except OSError as error:
            # Stale books would have the next collector call delivered spans lost.
            self._remove("spans.new", name)
            if not self._warned:
                self._warned = True
                _log.warning(
                    "cannot save the count of spans (%s), so a restart may upset it; "
                    "make room in the directory of the segments",
                    error.strerror,
                )
            return False
        return True

    def _remove(self, *names: str) -> None:
        for name in names:
            with suppress(OSError):
                if self._folder:
                    (self._folder / name).unlink()
