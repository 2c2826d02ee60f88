"""A process that holds a GPU's memory, and gives the GPU nothing to do."""

from collections.abc import Iterator
from typing import NamedTuple

from telemetry.config import Settings
from telemetry.diagnosis.peers import UNSEEN_NS
from telemetry.diagnosis.rule import Node
from telemetry.events import Batch, Device, Memory
from telemetry.findings import Finding
from telemetry.wording import duration, size


class _Lull(NamedTuple):
    launches: int
    allocations: int
    unseen_ns: int  # The part of the process's lifetime in which nothing was counted.
    began_ns: int  # Of its lifetime.


class IdleHolder:
    """Counts are the hook's own, so a lull is real even if the collector was away for it."""

    def __init__(self, settings: Settings, node: Node) -> None:
        self._after_ns = settings.idle_after_s * 1e9
        self._lulls: dict[str, _Lull] = {}

    def examine(self, batch: Batch) -> Iterator[Finding]:
        for device in batch.devices:
            if device.id and (memory := device.memory.get("device")):
                lull = self._lulls[device.id] = self._lull(batch, device, memory)
                if batch.lifetime_ns - lull.began_ns >= self._after_ns:
                    yield _finding(batch, device, memory, lull)

    def _lull(self, batch: Batch, device: Device, memory: Memory) -> _Lull:
        works = (device.kernels, device.graphs, device.copies)
        launches = device.fills.launches + sum(w.launches for of in works for w in of.values())
        unseen_ns = batch.lifetime_ns - batch.traced_ns
        now = _Lull(launches, memory.allocations, unseen_ns, batch.lifetime_ns)
        # Without device times, a long kernel could not be told from none.
        can_tell = batch.state == "tracing" and batch.level != "off"
        if not can_tell or device.oldest_age_ns or not memory.live_bytes:
            return now
        # At first sight, only a process that never launched is known to have been idle before.
        lull = self._lulls.get(device.id, _Lull(0, memory.allocations, 0, 0))
        goes_on = (lull.launches, lull.allocations) == (launches, memory.allocations)
        return lull if goes_on and unseen_ns - lull.unseen_ns < UNSEEN_NS else now


def _finding(batch: Batch, device: Device, memory: Memory, lull: _Lull) -> Finding:
    idle_s = (batch.lifetime_ns - lull.began_ns) / 1e9
    whole = f" of the GPU's {size(memory.capacity_bytes)}" if memory.capacity_bytes else ""
    return Finding(
        kind="idle_holder",
        severity="INFO",
        device_id=device.id,
        since_ns=batch.process.started_ns + lull.began_ns,
        sentence=f"The process holds {size(memory.live_bytes)}{whole}, and has launched nothing "
        f"there for {duration(idle_s)}{'' if lull.launches else ', nor ever'}.",
        next_step="Unless it is waiting for requests, end it or have it free the memory.",
        evidence={
            "gputap.memory.usage": memory.live_bytes,
            "gputap.idle.time": idle_s,
        },
    )
