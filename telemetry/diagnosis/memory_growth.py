"""Memory that grows steadily, told before it runs out."""

from collections import defaultdict
from collections.abc import Iterator

from telemetry.config import Settings
from telemetry.diagnosis.memory_neighbours import other_holders
from telemetry.diagnosis.memory_trend import Growth, Slice, Trend
from telemetry.diagnosis.rule import Node
from telemetry.events import Batch, Device, Memory
from telemetry.findings import Evidence, Finding
from telemetry.wording import duration, size

_PERIODS = (("second", 1), ("minute", 60), ("hour", 3600))


class MemoryGrowth:
    def __init__(self, settings: Settings, node: Node) -> None:
        self._node = node
        self._trends: defaultdict[str, Trend] = defaultdict(Trend)
        self._held: dict[str, Finding] = {}

    def examine(self, batch: Batch) -> Iterator[Finding]:
        if not batch.ended:  # What a process frees on its way out does not undo a leak.
            for device in batch.devices:
                if memory := device.memory.get("device" if device.id else "pinned"):
                    self._follow(batch, device, memory)
        return iter(self._held.values())

    def _follow(self, batch: Batch, device: Device, memory: Memory) -> None:
        room = None
        if memory.capacity_bytes:
            room = max(0, memory.capacity_bytes - memory.live_bytes)
            room = max(0, room - sum(n for n, _ in other_holders(self._node, batch, device.id)))
        held = self._held.pop(device.id, None)
        if growth := self._trends[device.id].add(_sample(batch, device, memory), room):
            since_ns = held.since_ns if held else batch.process.started_ns + growth.began_ns
            self._held[device.id] = _finding(device.id, since_ns, growth, memory, room)


def _sample(batch: Batch, device: Device, memory: Memory) -> Slice:
    gpus = [device] if device.id else batch.devices
    uploads = device.copies.get("host_to_device")
    return Slice(
        least_bytes=memory.live_bytes,
        lifetime_ns=batch.lifetime_ns,
        launches=sum(work.launches for gpu in gpus for work in gpu.kernels.values()),
        kernel_names=sum(len(gpu.kernels) for gpu in gpus),
        live_allocations=memory.allocations - memory.frees,
        uploaded_bytes=uploads.bytes if uploads else 0,
    )


def _finding(gpu: str, since_ns: int, growth: Growth, memory: Memory, room: int | None) -> Finding:
    rate, window_s = growth.bytes_per_s, (growth.ended_ns - growth.began_ns) / 1e9
    period, seconds = next(each for each in reversed(_PERIODS) if each[1] <= max(1, window_s))
    sentence = (
        f"{'Device' if gpu else 'Pinned host'} memory grew steadily from {size(growth.from_bytes)} "
        f"to {size(growth.to_bytes)} in {duration(window_s)}, "
        f"or {size(round(rate * seconds))} {'an' if period == 'hour' else 'a'} {period}"
    )
    evidence: Evidence = {
        "gputap.memory.kind": "device" if gpu else "pinned",
        "gputap.memory.usage": memory.live_bytes,
        "gputap.memory.growth_rate": rate,
    }
    if room is not None:
        left_s = evidence["gputap.memory.time_left"] = room / rate
        when = f"within {duration(max(1, left_s))}" if room else "already"
        sentence += f"; {'at that rate ' * bool(room)}the GPU is full {when}"
    return Finding(
        kind="memory_growth",
        severity="WARN",
        device_id=gpu,
        since_ns=since_ns,
        sentence=f"{sentence}.",
        next_step="Look for what each step keeps, such as a list of tensors or an unbounded cache.",
        evidence=evidence,
        details=("This is a framework's pool, not its tensors: it may yet give its cache back.",),
    )
