"""Recordings made from ordinary batches, by the real encoder."""

import struct
from collections import defaultdict

from telemetry.events import Launch, MemoryCall
from telemetry.exporters.recording.encoder import Encoder, opening
from telemetry.exporters.recording.frames import End, Start, encode
from telemetry.exporters.recording.reader import open_recording
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, ffi
from telemetry.native_hook.tape import Tape
from tests.export.batches import START_NS

_LAUNCH = struct.Struct("<H2xIQQQIIQQI4x")


class Taper:
    """Turns one process's events back into records."""

    def __init__(self):
        self._ops, self._devices = {}, {}

    def tape(self, events):
        records = b"".join(map(self._record, events))
        return Tape(records, {n: label for label, n in self._ops.items()}, [*self._devices], 0)

    def _record(self, e):
        if isinstance(e, Launch):
            op = self._ops.setdefault((e.kind, e.name, e.device_id), len(self._ops))
            when, rest = (e.begin_ns, e.end_ns), (e.dispatch_ns, e.complete_ns, e.block_size)
            return _LAUNCH.pack(c.GT_RECORD_LAUNCH, e.queue, *when, e.size, op, e.weight, *rest)
        record = ffi.new("struct gt_record *", {"begin_ns": e.begin_ns, "end_ns": e.end_ns})
        record.device = self._devices.setdefault(e.device_id, len(self._devices))
        if isinstance(e, MemoryCall):
            record.type, record.size = words.code_of(e.action, words.MEMORY_ACTIONS), e.bytes
            detail = record.memory
            detail.kind = words.code_of(e.kind, words.MEMORY_KINDS)
            detail.flags = sum(words.code_of(p, words.MEMORY_PROPERTIES) for p in e.properties)
            detail.outcome = words.code_of(e.error, words.ALLOCATION_ERRORS) if e.error else 0
        else:
            record.type = getattr(c, f"GT_RECORD_QUEUE_{e.action.upper()}")
            record.queue_id = e.queue
        return ffi.buffer(record)[:]


def write_recording(path, batches, *, title="test", host="node", exit_status=0):
    """With an `exit_status` of None, it has no end."""
    encoder, tapers, ended_ns = Encoder(), defaultdict(Taper), START_NS
    with open(path, "wb") as file:
        file.write(opening(Start(title, host, START_NS, "0")))
        for batch in batches:
            tape = tapers[batch.process.instance_id].tape(batch.events)
            file.writelines(encoder.frames(batch, tape))
            ended_ns = batch.time_ns
        if exit_status is not None:
            file.write(encode(End(ended_ns, exit_status)))
    return path


def read_recording(path):
    with open_recording(path) as recording:
        return recording, list(recording.batches())
