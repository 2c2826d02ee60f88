"""Turns batches and their tapes into a recording's bytes."""

from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from telemetry.events import Batch
from telemetry.exporters.recording.frames import MAGIC, MAX_RECORDS, VERSION, Start, Step, Words
from telemetry.exporters.recording.frames import encode as encode_frame
from telemetry.exporters.recording.patches import Totals, patch_between, totals_of
from telemetry.native_hook.tape import RECORD_BYTES, Tape

_WORDS_IN_A_FRAME = 512
_STEP_BYTES = MAX_RECORDS * RECORD_BYTES


def opening(start: Start) -> bytes:
    return b"%b%d\n%b" % (MAGIC, VERSION, encode_frame(start))


class _Process:
    def __init__(self, number: int) -> None:
        self._number = number
        self._numbers: dict[str, int] = {}
        self._new_words: list[str] = []
        self._totals: Totals = {}
        self._ops: set[int] = set()
        self._device_ids: Sequence[str] = []
        self._to_unix_ns = 0

    def frames(self, batch: Batch, tape: Tape) -> Iterator[bytes]:
        step = self._step_to(totals_of(batch), tape)
        for at in range(0, len(self._new_words), _WORDS_IN_A_FRAME):
            yield encode_frame(Words(self._number, self._new_words[at : at + _WORDS_IN_A_FRAME]))
        self._new_words = []
        for at in range(0, len(tape.records) or 1, _STEP_BYTES):
            has_more = at + _STEP_BYTES < len(tape.records)
            yield encode_frame(
                replace(step, has_more=has_more), tape.records[at : at + _STEP_BYTES]
            )
            step = Step(self._number)

    def _step_to(self, totals: Totals, tape: Tape) -> Step:
        number_of = self._number_of
        step = Step(
            self._number,
            patch_between(self._totals, totals, number_of),
            {
                op: (kind, number_of(name), number_of(device_id))
                for op in tape.ops.keys() - self._ops
                for kind, name, device_id in [tape.ops[op]]
            },
            None if tape.device_ids == self._device_ids else [*map(number_of, tape.device_ids)],
            None if tape.to_unix_ns == self._to_unix_ns else tape.to_unix_ns,
        )
        self._ops.update(step.ops)
        self._totals, self._device_ids, self._to_unix_ns = totals, tape.device_ids, tape.to_unix_ns
        return step

    def _number_of(self, word: str) -> int:
        if word not in self._numbers:
            self._numbers[word] = len(self._numbers)
            self._new_words.append(word)
        return self._numbers[word]


class Encoder:
    def __init__(self) -> None:
        self._processes: dict[str, _Process] = {}
        self._numbers = count()

    def frames(self, batch: Batch, tape: Tape) -> Iterator[bytes]:
        """The events are the tape's. Those of the batch were chosen for spans, and are left out."""
        instance_id = batch.process.instance_id
        if instance_id not in self._processes:
            self._processes[instance_id] = _Process(next(self._numbers))
        yield from self._processes[instance_id].frames(batch, tape)
        if batch.ended:
            del self._processes[instance_id]
