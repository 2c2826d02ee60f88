"""The checkpoints of the processes that a collector follows. It is the exporters' Keeper."""

import errno
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from telemetry.collector.checkpoint.envelope import (
    UnusableError,
    compress,
    decode_part,
    seal,
    unseal,
)
from telemetry.collector.checkpoint.folder import Folder
from telemetry.collector.checkpoint.room import GuestRoom, most_bytes_for
from telemetry.collector.directory import is_gone

# Gives those of the collector's own parts that may have changed since it was last called.
Changes = Callable[[], Iterable[tuple[str, object]]]

# A part is left uncompressed if it is no larger than this, and there is room for so many like it.
_SMALL_PART_BYTES, _SMALL_PARTS = 16 << 10, 64

_REMEDIES: dict[int | None, str] = {
    errno.EFBIG: "give the workload a larger segment",
    errno.EDQUOT: "trace fewer processes there, or raise the quota",
}

_State = TypeVar("_State")

_log = logging.getLogger("gputap")


@dataclass
class _Checkpoint:
    segment: Path
    most_bytes: int
    changes: Changes
    parts: dict[str, bytes]  # Compressed.
    guest: str
    unsaved: dict[str, bytes] = field(default_factory=dict)  # Not yet compressed.
    hashes: dict[str, int] = field(default_factory=dict)
    overflowed: bool = False


class Checkpoints:
    """A process that was never added has none, and calls about it do nothing."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._folder = Folder(directory)
        self._checkpoints: dict[str, _Checkpoint] = {}
        self._room = GuestRoom()
        self._warned: set[str] = set()
        self._folder.remove_orphans()

    def close(self) -> None:
        """Saves what has changed, so that a clean stop loses nothing."""
        for instance_id in self._checkpoints:
            self.save(instance_id)
        self._checkpoints.clear()
        self._folder.remove_orphans()
        self._folder.close()

    def shared_folder(self) -> Path | None:
        """For an exporter's files that outlive any one process. None if it cannot be made."""
        try:
            return self._folder.make()
        except OSError as error:
            self._cannot_write(error)
            return None

    def read(self, segment: Path, segment_bytes: int) -> dict[str, bytes]:
        """The parts that an earlier collector left. Raises UnusableError."""
        try:
            return unseal(self._folder.read(segment, most_bytes_for(segment_bytes)))
        except FileNotFoundError:
            raise UnusableError("is missing") from None
        except OSError as error:
            raise UnusableError(f"cannot be read ({error.strerror})") from None

    def add(
        self,
        instance_id: str,
        segment: Path,
        segment_bytes: int,
        changes: Changes,
        parts: dict[str, bytes],
        guest: str = "",
    ) -> None:
        most_bytes = most_bytes_for(segment_bytes)
        self._checkpoints[instance_id] = _Checkpoint(segment, most_bytes, changes, parts, guest)

    def finish(self, instance_id: str) -> None:
        """Saves totals that will not change again, and lets go of their source."""
        self.save(instance_id)
        if checkpoint := self._checkpoints.get(instance_id):
            checkpoint.changes = tuple

    def forget(self, instance_id: str) -> None:
        """Its file stays for as long as its segment does."""
        checkpoint = self._checkpoints.pop(instance_id, None)
        if checkpoint and is_gone(checkpoint.segment):
            self.discard(checkpoint.segment)

    def discard(self, segment: Path) -> None:
        """Removes its file. A segment that outlasts its `forget` needs this once it is gone."""
        self._room.give_back(segment)
        self._folder.remove(segment)

    def restored(self, instance_id: str, part: str, kind: type[_State]) -> _State | None:
        checkpoint = self._checkpoints.get(instance_id)
        if not checkpoint or part not in checkpoint.parts:
            return None
        try:
            return decode_part(checkpoint.parts[part], kind)
        except UnusableError as error:
            self.warn_once(part, f"the part {part} of a checkpoint {error}, so it begins anew")
            return None

    def keep(self, instance_id: str, part: str, state: object) -> None:
        if not (checkpoint := self._checkpoints.get(instance_id)):
            return
        try:
            encoded = msgspec.msgpack.encode(state)
        except OverflowError:  # Only a segment that lies has such totals.
            checkpoint.overflowed, encoded = True, b""
        if checkpoint.hashes.get(part) != hash(encoded):
            checkpoint.hashes[part], checkpoint.unsaved[part] = hash(encoded), encoded

    def save(self, instance_id: str) -> None:
        if not (checkpoint := self._checkpoints.get(instance_id)):
            return
        for part, state in checkpoint.changes():
            self.keep(instance_id, part, state)
        if not checkpoint.unsaved:
            return
        room = min(checkpoint.most_bytes // _SMALL_PARTS, _SMALL_PART_BYTES)
        for part, encoded in checkpoint.unsaved.items():
            checkpoint.parts[part] = compress(encoded, room)
        checkpoint.unsaved.clear()
        contents = seal(checkpoint.parts)
        try:
            if checkpoint.overflowed or len(contents) > checkpoint.most_bytes:
                raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
            guest = checkpoint.guest
            if guest and not self._room.take(checkpoint.segment, guest, len(contents)):
                raise OSError(errno.EDQUOT, f"{guest} has used up its share")
            self._folder.write(checkpoint.segment, contents)
        except OSError as error:
            # Exports are about to pass the old one, and carrying on from it would turn them back.
            self.discard(checkpoint.segment)
            self._cannot_write(error)

    def _cannot_write(self, error: OSError) -> None:
        remedy = _REMEDIES.get(error.errno, "make room there, and let this user write to it")
        self.warn_once(
            remedy,
            f"cannot write a checkpoint in {self._directory} ({error.strerror}), "
            f"so a restart would begin times anew; {remedy}",
        )

    def warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            _log.warning("%s", message)
