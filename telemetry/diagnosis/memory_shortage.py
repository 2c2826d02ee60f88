"""Out of memory: a request that failed, and what came of it."""

from collections.abc import Iterator
from typing import NamedTuple

from telemetry.config import Settings
from telemetry.diagnosis.memory_neighbours import Holder, describe_holders, other_holders
from telemetry.diagnosis.rule import Node
from telemetry.events import Batch, Device, MemoryKind, Shortage
from telemetry.findings import Evidence, Finding, Severity, worst_first
from telemetry.wording import duration, plural, size

_SECOND = 10**9
# Time for an allocator to empty its cache and try again.
_RETRY_NS = 3 * _SECOND
# For a failure that the process outlived: long enough for a few exports.
_HOLDS_NS = 300 * _SECOND

_POOLS = "These are requests to the driver: a framework's pool, with its cache, and not tensors."
_MAY_RECOVER = "A framework may recover from a failure, by freeing its cache or by asking for less."


class _Outcome(NamedTuple):
    name: str
    severity: Severity
    words: str  # They end the sentence.


class OutOfMemory:
    def __init__(self, settings: Settings, node: Node) -> None:
        self._node = node
        self._held: dict[str, Finding] = {}
        # By GPU: its count of kernels, and the first failure at that count.
        self._standstill: dict[str, tuple[int, int]] = {}

    def examine(self, batch: Batch) -> Iterator[Finding]:
        for device in batch.devices:
            for kind, memory in device.memory.items():
                if memory.shortage:
                    held = self._held.pop(device.id, None)
                    if finding := self._judge(batch, device, kind, memory.shortage, held):
                        self._held[device.id] = finding
                        yield finding

    def _judge(
        self,
        batch: Batch,
        device: Device,
        kind: MemoryKind,
        shortage: Shortage,
        held: Finding | None,
    ) -> Finding | None:
        age_ns = max(0, batch.lifetime_ns - shortage.lifetime_ns)
        outcome = _outcome(batch, device, shortage, age_ns)
        if outcome.name != "halted" and age_ns > _HOLDS_NS:
            return None
        if outcome.name in ("halted", "unknown") and self._may_yet_retry(batch, device, shortage):
            return held
        since_ns = batch.process.started_ns + batch.lifetime_ns - age_ns
        if held and worst_first(outcome.severity) >= worst_first(held.severity):
            since_ns = held.since_ns

        memory = device.memory[kind]
        failures = max(1, memory.failures.get("out_of_memory", 0))
        holders = other_holders(self._node, batch, device.id) if kind == "device" else []
        rest = _held_by_the_rest(shortage, memory.capacity_bytes)
        figures = {
            "gputap.memory.requested": shortage.requested_bytes,
            "gputap.memory.usage": shortage.live_bytes,
            "gputap.memory.peak": shortage.peak_bytes,
            "gputap.memory.capacity": memory.capacity_bytes,
            "gputap.memory.free": None if rest is None else shortage.free_bytes,
            "gputap.memory.neighbours": sum(each for each, _ in holders)
            if kind == "device"
            else None,
            "gputap.memory.failures": failures,
        }
        evidence: Evidence = {"gputap.memory.kind": kind, "gputap.memory.outcome": outcome.name}
        evidence |= {name: figure for name, figure in figures.items() if figure is not None}
        details = (
            *([f"This is the latest of {failures:,} failed requests."] if failures > 1 else []),
            *_largest(shortage),
            *(_others(batch, shortage, rest, holders) if kind == "device" else ()),
            _POOLS,
            *([] if batch.ended or outcome.name == "recovered" else [_MAY_RECOVER]),
        )
        return Finding(
            kind="out_of_memory",
            severity=outcome.severity,
            device_id=device.id,
            since_ns=since_ns,
            sentence=_sentence(kind, shortage, memory.capacity_bytes, outcome),
            next_step=_next_step(kind, shortage, memory.capacity_bytes, outcome, rest, holders),
            evidence=evidence,
            details=details,
        )

    def _may_yet_retry(self, batch: Batch, device: Device, shortage: Shortage) -> bool:
        """From the first failure of a run of them, or a loop that retries would never be told."""
        kernels, first_ns = self._standstill.get(device.id, (None, 0))
        if kernels != shortage.kernels:
            first_ns = shortage.lifetime_ns
            self._standstill[device.id] = shortage.kernels, first_ns
        return not batch.ended and batch.lifetime_ns - first_ns < _RETRY_NS


def _outcome(batch: Batch, device: Device, shortage: Shortage, age_ns: int) -> _Outcome:
    # One that probes downwards gets a little less than it last asked for.
    if shortage.granted_bytes * 2 >= shortage.requested_bytes > 0:
        granted = size(shortage.granted_bytes)
        return _Outcome("recovered", "INFO", f"it recovered, and was then given {granted}")
    gpus = [device] if device.id else batch.devices
    kernels = sum(work.launches for gpu in gpus for work in gpu.kernels.values()) - shortage.kernels
    ended = f"ended {duration(age_ns / _SECOND)} later" if age_ns else "ended at once"
    if kernels > 0:
        words = f"it went on to launch {plural(kernels, 'kernel')}"
        return _Outcome("continued", "WARN", f"{words}, and {ended}" if batch.ended else words)
    sees_kernels = batch.state in ("tracing", "untimed") and batch.level != "off"
    if not sees_kernels or batch.lifetime_ns - batch.traced_ns > _SECOND:
        words = f"it {ended}" if batch.ended else "whether it went on is not known"
        return _Outcome("unknown", "WARN", words)
    if batch.ended:
        return _Outcome("ended", "ERROR", f"it launched no more kernels, and {ended}")
    return _Outcome("halted", "ERROR", "it has launched no kernel since")


def _held_by_the_rest(shortage: Shortage, capacity: int | None) -> int | None:
    """All that was neither free nor ours. None unless the figures add up."""
    if capacity is None or shortage.free_bytes is None:
        return None
    rest = capacity - shortage.free_bytes - shortage.live_bytes
    return rest if rest >= 0 else None


def _sentence(kind: MemoryKind, shortage: Shortage, capacity: int | None, outcome: _Outcome) -> str:
    what = "pinned host" if kind == "pinned" else kind
    whole = f" of the GPU's {size(capacity)}" if capacity else ""
    return (
        f"A request for {size(shortage.requested_bytes)} of {what} memory failed while the process "
        f"held {size(shortage.live_bytes)}{whole} (peak {size(shortage.peak_bytes)}); "
        f"{outcome.words}."
    )


def _largest(shortage: Shortage) -> Iterator[str]:
    if shortage.largest:
        sizes = (f"{n:,} of {size(each)}" if n > 1 else size(each) for each, n in shortage.largest)
        live = plural(shortage.live_allocations, "live allocation")
        yield f"Largest of {live}: {', '.join(sizes)}."


def _others(
    batch: Batch, shortage: Shortage, rest: int | None, holders: list[Holder]
) -> Iterator[str]:
    if holders:
        yield f"Also traced on this GPU: {describe_holders(holders, batch.process)}."
    if rest is None:
        yield "What the driver and untraced processes held is not known."
    else:
        yield (
            f"The GPU had {size(shortage.free_bytes or 0)} free; the driver and all other "
            f"processes, traced or not, held {size(rest)}."
        )


def _next_step(
    kind: MemoryKind,
    shortage: Shortage,
    capacity: int | None,
    outcome: _Outcome,
    rest: int | None,
    holders: list[Holder],
) -> str:
    if outcome.name == "recovered":
        return "Nothing, unless it recurs: each retry takes time, and there is little room left."
    if kind == "pinned":
        return "Pin less, as with fewer loader workers, or raise the limit on the host's memory."
    if capacity and shortage.requested_bytes > capacity:
        return "The request is larger than the whole GPU: check the shape that it came from."
    others = sum(each for each, _ in holders) if rest is None else rest
    would_fit = capacity and shortage.live_bytes + shortage.requested_bytes <= capacity
    # The driver's own share is never this large.
    if would_fit and capacity and others > max(capacity // 10, 2**30):
        return "It would fit on a GPU of its own: see who else is there with 'gputap status'."
    return "Use a smaller batch or model, or free what is no longer needed."
