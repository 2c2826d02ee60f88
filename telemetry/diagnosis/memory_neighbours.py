"""Who else holds a GPU's memory, as far as one process may be told."""

from telemetry.diagnosis.rule import Node
from telemetry.events import Batch, Process, owner_of
from telemetry.wording import plural, size

_MOST_NAMED = 4

Holder = tuple[int, Process]


def other_holders(node: Node, batch: Batch, gpu: str) -> list[Holder]:
    """Each with its live bytes, the largest first."""
    holders = [
        (memory.live_bytes, other.process)
        for other in node.neighbours(batch, gpu)
        for device in other.devices
        if device.id == gpu and (memory := device.memory.get("device")) and memory.live_bytes
    ]
    return sorted(holders, key=lambda holder: -holder[0])


def describe_holders(holders: list[Holder], to: Process) -> str:
    named = [holder for holder in holders if owner_of(holder[1]) == owner_of(to)][:_MOST_NAMED]
    parts = [f"{_name(process)} holds {size(held)}" for held, process in named]
    if unnamed := len(holders) - len(named):
        held = sum(held for held, _ in holders) - sum(held for held, _ in named)
        verb = "holds" if unnamed == 1 else "hold"
        parts.append(f"{plural(unnamed, 'other process')} {verb} {size(held)}")
    return "; ".join(parts)


def _name(process: Process) -> str:
    pod = process.resource.get("k8s.pod.name")
    where = f", pod {str(pod)[:64]}" if pod else ""
    return f"{process.executable[:32]} (PID {process.pid}{where})"
