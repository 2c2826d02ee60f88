"""One process's ops and devices, as its readings introduce them."""

from collections.abc import Iterator

from telemetry.collector.checkpoint.saved import NAMES, OPS, Saved, SavedOp
from telemetry.collector.device_totals import DeviceTotals
from telemetry.collector.estimate import OpTime
from telemetry.collector.lost_records import LostRecords
from telemetry.events import OTHER
from telemetry.names import Demangler, exportable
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
        self._device_of_op: dict[int, DeviceTotals] = {}
        self._times: dict[int, OpTime] = {}

    async def learn_names(self, reading: Reading) -> None:
        if unnamed := [op for op in reading.new_ops if op.number not in self._names]:
            distinct = list({op.name for op in unnamed})
            names = dict(zip(distinct, await self._demangler.demangle(distinct), strict=True))
            for op in unnamed:
                name = "fill" if op.kind == "fill" else op.direction or names[op.name] or OTHER
                self._names[op.number] = name
            self._has_new_names = True

    def take_in(self, reading: Reading, whole: Reading) -> None:
        """`whole` is the same reading, before any sample was set aside."""
        for index in range(len(self.devices), len(reading.devices)):
            earlier = self._earlier_devices.get(index)
            self.devices.append(DeviceTotals(reading.devices[index], earlier, is_host=not index))
        whole_ops = {op.number: op for op in whole.ops} if self._has_past else {}
        for op in reading.new_ops:
            number, name = op.number, self._names[op.number]
            device = self._device_of_op[number] = self.devices[op.device]
            self.labels[number] = (op.kind, name, device.id)
            self._times[number] = device.add_op(op, name, self._earlier_ops.pop(number, _UNUSED))
            if self._has_past:
                self._times[number].leave_out_the_past(whole_ops[number])
        self._has_past = False
        for changed, unsifted in zip(reading.ops, whole.ops, strict=True):
            self._device_of_op[changed.number].update_op(changed, unsifted.timed - changed.timed)
        self._take_in_counters(reading)

    def place(self, lost: LostRecords, reading: Reading, *, ended: bool) -> None:
        if lost.unplaced:
            in_flight = any(device.unfinished for device in reading.devices)
            lost.place(self._times.values(), in_flight=in_flight, ended=ended)
            for device in self.devices:
                device.recount()

    def changes(self) -> Iterator[tuple[str, object]]:
        """See `ProcessTotals.changes`."""
        if self._has_new_names:
            self._has_new_names = False
            yield NAMES, self._names
        yield OPS, self._earlier_ops | {number: op.saved() for number, op in self._times.items()}

    def _take_in_counters(self, reading: Reading) -> None:
        names = {raw: exportable(raw) for raw in {counter.name for counter in reading.counters}}
        for counter in reading.counters:
            _, kernel, _ = self.labels[counter.op]
            self._device_of_op[counter.op].counters.add(kernel, names[counter.name], counter.gained)
