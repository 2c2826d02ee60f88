"""Keeps its neighbours' time out of one process's readings, and marks where it cannot."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import trio
from msgspec.structs import replace

from telemetry.collector.sharing.slices import LONG_NS, OpSlices
from telemetry.collector.sharing.tenants import Spell, Tenants
from telemetry.events import COMPUTE, NEGLIGIBLE, Batch, Device, Event, Launch, Sharing
from telemetry.names import exportable
from telemetry.native_hook.op_readings import LongSamples, OpReading, OpReadings
from telemetry.native_hook.readings import DeviceReading, NewOp, Reading
from telemetry.native_hook.records import OpLabel

# The hooks whose GPUs are known to be shared by time slices. AMD's run processes side by side.
_TIME_SLICED = ("cuda",)
# Every process is read on one beat. This lets the others tell of their interval too.
_ROLL_CALL_S = 0.01
# How far back the first reading is taken to reach.
_FIRST_INTERVAL_NS = 1_000_000_000
_NONE = LongSamples()


class _Stay:
    """The process on one GPU."""

    def __init__(self, first: DeviceReading) -> None:
        self.id = exportable(first.uuid)
        self.neighbours = self.vouched = 0  # In the latest interval.
        self.shared_ns = self.set_aside = 0
        self.uncertain_ns: Counter[int] = Counter()  # By op.
        # In the latest interval: the time of all long samples, and of those set aside.
        self.long_ns = self.aside_ns = 0
        self.uncertain_sum_ns = 0  # Of the ops that count towards busy time, overlaps and all.
        self._long_busy_ns = self._busy_aside_ns = 0
        self._busy_ns = self._shared_busy_ns = 0

    def sifted(self, reading: DeviceReading) -> DeviceReading:
        # One slice stretches the launches of every queue, so their union goes, and not their sum.
        if self.aside_ns > 0 and self.long_ns > 0:
            gained_ns = reading.long_busy_ns - self._long_busy_ns
            self._busy_aside_ns += gained_ns * self.aside_ns // self.long_ns
        self._long_busy_ns, self.long_ns, self.aside_ns = reading.long_busy_ns, 0, 0
        if not self._busy_aside_ns:
            return reading
        return replace(reading, busy_ns=max(0, reading.busy_ns - self._busy_aside_ns))

    def marked(self, device: Device, labels: Mapping[int, OpLabel]) -> Device:
        busy_ns = max(device.busy_ns or 0, self._busy_ns)
        self._shared_busy_ns += busy_ns - self._busy_ns if self.neighbours else 0
        self._busy_ns = busy_ns
        if not self.shared_ns:
            return device
        by_name: Counter[tuple[str, str]] = Counter()
        for op, uncertain_ns in self.uncertain_ns.items():
            by_name[labels[op][:2]] += uncertain_ns
        kernels, graphs = (
            frozenset(
                name
                for name, work in works.items()
                if by_name[kind, name] > NEGLIGIBLE * (work.time_ns or 0)
            )
            for kind, works in (("kernel", device.kernels), ("graph", device.graphs))
        )
        uncertain_ns = min(self.uncertain_sum_ns, self._shared_busy_ns)
        sharing = Sharing(self.shared_ns, self.set_aside, uncertain_ns, kernels, graphs)
        return replace(device, sharing=sharing)


class ProcessSharing:
    """For each interval, `sift` its reading, and then `mark` the batch made from that."""

    def __init__(
        self, tenants: Tenants | None, source: str, started_ns: int, owner: object
    ) -> None:
        self._owner = owner
        self._tenant = object()  # Tenants remembers it after our end, so it must hold nothing.
        self._tenants = tenants or Tenants()
        self._roll_call_s = _ROLL_CALL_S if tenants else 0
        self._time_sliced = source in _TIME_SLICED
        self._started_ns = started_ns
        self._read_ns = 0
        self._stays: list[_Stay] = []
        self._ops: dict[int, NewOp] = {}  # Kernels and graphs.
        self._slices: defaultdict[int, OpSlices] = defaultdict(OpSlices)
        self._on_device: defaultdict[int, set[int]] = defaultdict(set)  # Their numbers.

    async def sift(self, reading: Reading, until_ns: int, *, ended: bool) -> Reading:
        """`until_ns` is now, or the process's end. Samples are set aside in `reading` itself."""
        self._stays += map(_Stay, reading.devices[len(self._stays) :])
        for op in reading.new_ops:
            if op.kind in COMPUTE:
                self._ops[op.number] = op
                self._on_device[op.device].add(op.number)
        await self._meet_neighbours(reading, until_ns, ended=ended)
        # A process that has always been alone has nothing to do for each op.
        if self._slices or any(stay.neighbours for stay in self._stays):
            self._set_slices_aside(reading.ops)
        return self._with_devices(reading)

    def mark(self, batch: Batch, labels: Mapping[int, OpLabel]) -> Batch:
        stays = {stay.id: stay for stay in self._stays[1:]}
        devices = [stays[d.id].marked(d, labels) if d.id in stays else d for d in batch.devices]
        shared = {stay.id for stay in self._stays if stay.neighbours}
        events = [_marked(event, shared) for event in batch.events] if shared else batch.events
        return replace(batch, devices=devices, events=events)

    def _with_devices(self, reading: Reading) -> Reading:
        devices = [stay.sifted(gpu) for stay, gpu in zip(self._stays, reading.devices, strict=True)]
        return replace(reading, devices=devices)

    async def _meet_neighbours(self, reading: Reading, until_ns: int, *, ended: bool) -> None:
        if takes_turns := self._time_sliced and reading.level != "off":
            self._tenants.time_sliced.set()
        since_ns = self._read_ns or max(self._started_ns, until_ns - _FIRST_INTERVAL_NS)
        spell = Spell(since_ns, max(since_ns, until_ns), goes_on=not ended, owner=self._owner)
        # In the first reading every op has changed, however long ago.
        changed = reading.ops.numbers if self._read_ns else ()
        self._read_ns = spell.until_ns
        working = []
        for index, (stay, gpu) in enumerate(zip(self._stays, reading.devices, strict=True)):
            stay.neighbours = stay.vouched = 0
            if index and stay.id:
                launched = not self._on_device[index].isdisjoint(changed)
                worked = launched or gpu.last_end_ns > since_ns or gpu.oldest_ns > 0
                self._tenants.note(stay.id, self._tenant, spell if worked else None, until_ns)
                working += [stay] * worked
        if working:
            await trio.sleep(self._roll_call_s)
            if takes_turns:
                await self._tenants.hear_driver()
        tenants = self._tenants
        for stay in working:
            stay.neighbours, shared_ns = tenants.neighbours(stay.id, self._tenant, spell)
            if stay.neighbours:
                stay.vouched, _ = tenants.neighbours(stay.id, self._tenant, spell, vouched=True)
            stay.shared_ns += shared_ns

    def _set_slices_aside(self, readings: OpReadings) -> None:
        for place, reading in enumerate(readings):
            if reading.number in self._ops:
                slices = self._slices[reading.number]
                latest = self._slices_in(reading) if reading.gained else _NONE
                slices.set_aside(latest)
                if slices.aside:
                    readings.set_aside(place, slices.aside, slices.aside_ns, latest)

    def _slices_in(self, reading: OpReading) -> LongSamples:
        op, slices = self._ops[reading.number], self._slices[reading.number]
        stay, long = self._stays[op.device], reading.long_samples
        # Where there are no estimates, a launch that was set aside would have no time at all.
        set_aside = slices.are_slices(reading, stay.vouched) and self._time_sliced
        set_aside &= op.sampled
        if not op.in_graph:
            stay.long_ns += long.sum_ns
        if set_aside:
            stay.set_aside += long.count
            stay.aside_ns += long.sum_ns
        elif stay.neighbours and long.count:
            uncertain_ns = long.sum_ns + round(long.others_ns)
            stay.uncertain_ns[reading.number] += uncertain_ns
            stay.uncertain_sum_ns += 0 if op.in_graph else uncertain_ns
        return long if set_aside else _NONE


def _marked(event: Event, shared: set[str]) -> Event:
    if not isinstance(event, Launch) or event.end_ns - event.begin_ns < LONG_NS:
        return event
    return replace(event, upper_bound=event.kind in COMPUTE and event.device_id in shared)
