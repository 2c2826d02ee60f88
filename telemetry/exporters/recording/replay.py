"""One process's batches, put together again from its frames."""

from msgspec.structs import replace

from telemetry.events import Batch, WorkKind
from telemetry.exporters.recording.frames import Step, Words
from telemetry.exporters.recording.patches import ENTRY_BYTES, Totals, apply_patch, batch_of
from telemetry.native_hook.tape import Tape

_OWN_BYTES = 10 * ENTRY_BYTES


class Replay:
    """What is not as an encoder would have it raises ValueError, LookupError or the like."""

    def __init__(self) -> None:
        self.held_bytes = 0  # Roughly.
        self._words: list[str] = []
        self._totals: Totals = {}
        self._ops: dict[int, tuple[WorkKind, str, str]] = {}
        self._tape = Tape(b"", self._ops, [], 0)
        self._shared_ns: dict[str, int] = {}
        self._latest: Batch | None = None  # Made when it is asked for.
        self._events = 0

    @property
    def has_ended(self) -> bool:
        return self._totals.get("ended") is True

    def take(self, frame: Words | Step) -> int:
        """Returns what that added to `held_bytes`."""
        added = 0 if self.held_bytes else _OWN_BYTES
        if isinstance(frame, Words):
            self._words += frame.words
            added += sum(ENTRY_BYTES + len(word) for word in frame.words)
        else:
            added += self._take_step(frame)
        self.held_bytes += added
        return added

    def _take_step(self, step: Step) -> int:
        words, known = self._words, 2 * len(self._ops) + len(self._tape.device_ids)
        for op, (kind, name, device_id) in step.ops.items():
            self._ops[op] = kind, words[name], words[device_id]
        if step.device_ids is not None:
            self._tape = replace(self._tape, device_ids=[words[each] for each in step.device_ids])
        if step.to_unix_ns is not None:
            if abs(step.to_unix_ns) >> 63:
                raise ValueError("not a time")
            self._tape = replace(self._tape, to_unix_ns=step.to_unix_ns)
        if step.patch and self._latest:
            self._shared_ns = {gpu.id: gpu.sharing.time_ns for gpu in self._latest.devices}
            self._latest = None
        labels = 2 * len(self._ops) + len(self._tape.device_ids) - known
        return ENTRY_BYTES * labels + apply_patch(self._totals, step.patch, words)

    def batch(self, records: bytes) -> Batch:
        latest = self._latest = self._latest or batch_of(self._totals)
        before = self._shared_ns
        shared = {gpu.id for gpu in latest.devices if gpu.sharing.time_ns > before.get(gpu.id, 0)}
        events = replace(self._tape, records=records).events(shared)
        self._events += len(events)
        return replace(latest, events=events, events_before=self._events - len(events))
