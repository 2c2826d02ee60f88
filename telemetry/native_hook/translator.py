"""Turns what the native reader has harvested into readings."""

from typing import Any

from telemetry.events import Counter
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, ffi, reader_library
from telemetry.native_hook.histograms import histogram_of
from telemetry.native_hook.memory_totals import memory_of
from telemetry.native_hook.op_readings import OpReadings
from telemetry.native_hook.readings import (
    CounterReading,
    DeviceReading,
    Identity,
    NewOp,
    Reading,
)

_native = reader_library()


class Translator:
    """For one reader, while it is open. What has not changed is translated only once."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._known_ops: set[int] = set()
        self._names: dict[int, bytes] = {}
        self._name_bytes_left = _native.gt_reader_header(self._handle).layout.strings.capacity
        self._devices: dict[int, tuple[bytes, DeviceReading]] = {}  # As harvested, and as read.

    def identity(self) -> Identity:
        header = _native.gt_reader_header(self._handle)
        return Identity(
            instance_id=bytes(header.instance_id),
            source=self._string(header.source),
            pid=header.pid,
            parent_pid=header.parent_pid,
            executable=self._string(header.executable),
            host=self._string(header.host),
            environment=self._string(header.environment),
            started_ns=header.started_ns,
        )

    def reading(self, harvest: Any) -> Reading:
        header = harvest.header
        ops, known = OpReadings(harvest), self._known_ops
        unknown = () if known.issuperset(ops.numbers) else enumerate(ops.numbers)
        new_ops = [self._new_op(ops.rows[i]) for i, number in unknown if number not in known]
        self._known_ops.update(op.number for op in new_ops)
        return Reading(
            level=words.LEVELS.get(header.level, "off"),
            state=words.STATES.get(header.state, "aside"),
            reason=self._string(header.reason),
            heartbeat_ns=header.heartbeat_ns,
            off_ns=header.off_ns,
            taken=harvest.taken,
            lost={
                "ring_full": harvest.launches_dropped + header.lost[c.GT_LOSS_RING_FULL],
                "invalid": harvest.invalid,
                "span_buffer_full": harvest.not_kept,
                **{cause: header.lost[code] for code, cause in words.LOSSES.items()},
            },
            devices=[self._device(harvest, i) for i in range(harvest.device_count)],
            new_ops=new_ops,
            ops=ops,
            counters=tuple(
                CounterReading(each.op, self._name(each.name), Counter(each.samples, each.sum))
                for each in harvest.counters[0 : harvest.counter_count]
            ),
            notes=tuple(filter(None, map(self._string, header.notes))),
        )

    def _string(self, string: int) -> bytes:
        if not string:
            return b""
        text = ffi.new("char[]", min(string & 0xFFFF_FFFF, c.GT_MAX_STRING_BYTES))
        return ffi.buffer(text, _native.gt_reader_string(self._handle, string, text))[:]

    def _name(self, string: int) -> bytes:
        """Honest names do not overlap, so together they are no larger than their table."""
        if string not in self._names and self._name_bytes_left > 0:
            self._names[string] = self._string(string)
            self._name_bytes_left -= len(self._names[string])
        return self._names.get(string, b"")

    def _new_op(self, op: Any) -> NewOp:
        totals = op.totals
        return NewOp(
            number=op.index,
            kind=words.WORK_KINDS[totals.kind],
            device=totals.device,
            name=self._name(totals.name),
            direction=words.DIRECTIONS[totals.direction] if totals.kind == c.GT_OP_COPY else None,
            in_graph=bool(totals.flags & c.GT_OP_IN_GRAPH),
            inexact=bool(totals.flags & c.GT_OP_INEXACT),
            sampled=not totals.flags & (c.GT_OP_IN_GRAPH | c.GT_OP_UNTIMED),
            pageable=bool(totals.flags & c.GT_OP_PAGEABLE),
        )

    def _device(self, harvest: Any, index: int) -> DeviceReading:
        harvested, known = ffi.buffer(harvest.devices[index])[:], self._devices.get(index)
        if not known or known[0] != harvested:
            known = self._devices[index] = harvested, self._read_device(harvest, index)
        return known[1]

    def _read_device(self, harvest: Any, index: int) -> DeviceReading:
        device = harvest.devices[index]
        fine = _native.gt_reader_exponentials(self._handle, index) or None
        totals = device.totals
        return DeviceReading(
            uuid=self._string(totals.uuid),
            model=self._string(totals.model),
            memory=memory_of(device, harvest.header.started_ns),
            queues_created=totals.queues_created,
            queues_destroyed=totals.queues_destroyed,
            wait_ns=totals.wait_ns if totals.waits else None,
            waits=totals.waits,
            busy_ns=device.busy_ns,
            last_end_ns=device.last_end_ns,
            unfinished=device.unfinished,
            oldest_ns=device.oldest_ns,
            kernel_duration=histogram_of(device.kernel_duration, fine and fine.kernel_duration),
            queue_delay=histogram_of(device.queue_delay, fine and fine.queue_delay),
            suspects=tuple(device.suspects.ops[0 : device.suspects.count]),
            suspects_complete=device.suspects.complete,
            long_busy_ns=device.long_busy_ns,
            last_begin_ns=device.last_begin_ns,
        )
