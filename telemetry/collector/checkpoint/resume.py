"""Takes up a segment from its checkpoint, if it has a good one, and begins a new one if not."""

import time
from pathlib import Path

from msgspec.structs import replace

from telemetry.collector.checkpoint.envelope import UnusableError, decode_part
from telemetry.collector.checkpoint.saved import NAMES, OPS, PROCESS, Saved, SavedOp, SavedProcess
from telemetry.collector.checkpoint.store import Changes, Checkpoints
from telemetry.native_hook.reader import SegmentReader

_LINEAGES = 1 << 32


class Resumption:
    """Call `recall` and then `begin`, both before the first drain."""

    def __init__(self, checkpoints: Checkpoints, path: Path, reader: SegmentReader) -> None:
        self._checkpoints, self._path, self._reader = checkpoints, path, reader
        self._lineage = (reader.start.lineage + 1) % _LINEAGES
        self._parts: dict[str, bytes] = {}
        self._loss: UnusableError | None = None

    def recall(self, fresh: Saved) -> Saved:
        start = self._reader.start
        try:
            parts = self._checkpoints.read(self._path, start.size)
            process = decode_part(parts.get(PROCESS, b""), SavedProcess)
            if process.instance_id != fresh.process.instance_id:
                raise UnusableError("is another process's")
            # The next lineage is that of a collector which was killed before it could begin it.
            if process.lineage not in (start.lineage, self._lineage) or process.taken > start.taken:
                raise UnusableError("is out of date, since another collector came between")
            ops = decode_part(parts.get(OPS, b""), dict[int, SavedOp])
            names = decode_part(parts.get(NAMES, b""), dict[int, str])
        except UnusableError as error:
            self._loss = error if start.lineage or start.taken else None
            anew_ns = time.time_ns() if self._loss else 0
            return Saved(replace(fresh.process, lineage=self._lineage, anew_ns=anew_ns))
        self._parts, self._lineage = parts, process.lineage
        return Saved(process, ops, names)

    def begin(self, instance_id: str, changes: Changes, guest: str = "") -> None:
        start = self._reader.start
        if self._loss:
            self._checkpoints.warn_once(
                str(self._loss),
                f"the checkpoint for {self._path} {self._loss}, so the times of this process, and "
                "of any like it, begin again from zero",
            )
        self._checkpoints.add(instance_id, self._path, start.size, changes, self._parts, guest)
        # Now, so that a kill before the first export is not taken for a checkpoint gone missing.
        self._checkpoints.save(instance_id)
        if self._lineage != start.lineage:
            self._reader.begin_lineage()
