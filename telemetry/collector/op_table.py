"""One process's ops and devices, as its readings introduce them."""

import sys
from collections.abc import Iterator
from itertools import compress

from msgspec.structs import astuple

from telemetry.collector import memory
from telemetry.collector.checkpoint.saved import NAMES, OPS, Saved, SavedOp
from telemetry.collector.device_totals import DeviceTotals
from telemetry.collector.lost_records import LostRecords
from telemetry.events import OTHER
from telemetry.names import exportable
from telemetry.names.demangler import Demangler
from telemetry.native_hook.op_times import OpTimes
from telemetry.native_hook.readings import Reading
from telemetry.native_hook.records import OpLabel

_UNUSED = SavedOp()


class OpTable:
    """For each reading: `learn_names`, `take_in`, and then `place`."""

    def __init__(self, earlier: Saved, demangler: Demangler) -> None:
        self.devices: list[DeviceTotals] = []
        self.labels: dict[int, OpLabel] = {}
        self._demangler = demangler
        self._earlier_devices = dict(enumerate(earlier.process.devices))
        self._earlier_ops = earlier.ops.copy()  # Until a reading introduces them.
        self._has_past = earlier.process.has_past
        self._names = earlier.names.copy()
        self._has_new_names = True
        self._name_bytes = sum(map(sys.getsizeof, self._names.values()))
        self._device_of_op: dict[int, DeviceTotals] = {}
        self._times = OpTimes()

    async def learn_names(self, reading: Reading) -> None:
        if unnamed := [op for op in reading.new_ops if op.number not in self._names]:
            distinct = list({op.name for op in unnamed})
            names = dict(zip(distinct, await self._demangler.demangle(distinct), strict=True))
            self._name_bytes += sum(map(sys.getsizeof, [*distinct, *names.values()]))
            for op in unnamed:
                name = "fill" if op.kind == "fill" else op.direction or names[op.name] or OTHER
                self._names[op.number] = name
            self._has_new_names = True

    def take_in(self, reading: Reading) -> None:
        for index in range(len(self.devices), len(reading.devices)):
            earlier = self._earlier_devices.get(index)
            self.devices.append(DeviceTotals(index, reading.devices[index], earlier, self._times))
        for op in reading.new_ops:
            number, name = op.number, self._names[op.number]
            device = self._device_of_op[number] = self.devices[op.device]
            device.add_op(op)
            self.labels[number] = (op.kind, name, device.id)
            self._times.add(op, name, astuple(self._earlier_ops.pop(number, _UNUSED)))
        if reading.ops:
            launched_on = self._times.update(reading.ops, leave_out_the_past=self._has_past)
            for device in compress(self.devices, launched_on):
                device.habits.note_launch()
        self._has_past = False
        if reading.counters:
            self._take_in_counters(reading)

    def place(self, lost: LostRecords, reading: Reading, *, ended: bool) -> None:
        if lost.unplaced:
            in_flight = any(device.unfinished for device in reading.devices)
            lost.place(self._times.every_op(), in_flight=in_flight, ended=ended)
            self._times.recount()

    def weight(self, new_ops: int) -> int:
        """The memory that it takes, with so many more ops."""
        counters = sum(device.counters.count for device in self.devices)
        return (
            memory.KIND_BYTES * (len(self.labels) + new_ops)
            + memory.COPIES_OF_A_NAME * self._name_bytes
            + memory.DEVICE_BYTES * max(len(self.devices), 2)  # The host, and a GPU to come.
            + memory.COUNTER_BYTES * counters
        )

    def changes(self) -> Iterator[tuple[str, object]]:
        """See `ProcessTotals.changes`."""
        if self._has_new_names:
            self._has_new_names = False
            yield NAMES, self._names
        yield OPS, self._earlier_ops | self._times.figures()

    def _take_in_counters(self, reading: Reading) -> None:
        names = {raw: exportable(raw) for raw in {counter.name for counter in reading.counters}}
        for counter in reading.counters:
            _, kernel, _ = self.labels[counter.op]
            self._device_of_op[counter.op].counters.add(kernel, names[counter.name], counter.gained)
