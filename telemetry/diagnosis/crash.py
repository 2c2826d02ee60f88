"""A GPU's fault, and a process that was cut short with work in flight."""

from collections.abc import Iterator

from telemetry.config import Settings
from telemetry.diagnosis.rule import Node
from telemetry.diagnosis.suspects import evidence_of, listed, subject
from telemetry.events import Batch
from telemetry.findings import Finding
from telemetry.flight import Fault, Suspects
from telemetry.wording import duration, plural

# A queue that had stood still for less was merely at work.
_HELD_UP_NS = 10_000_000_000


class Crash:
    def __init__(self, settings: Settings, node: Node) -> None:
        self._held_up_ns = min(settings.stuck_after_s * 1e9, _HELD_UP_NS)
        self._faults: dict[str, Finding] = {}

    def examine(self, batch: Batch) -> Iterator[Finding]:
        for fault in batch.flight.faults:
            earlier = self._faults.get(fault.device_id)
            since_ns = earlier.since_ns if earlier else fault.time_ns
            self._faults[fault.device_id] = _faulted(batch, fault, since_ns)
        yield from self._faults.values()
        if not self._faults:
            for gpu, launches in batch.flight.cut_short.items():
                yield self._cut_short(batch, gpu, launches)

    def _cut_short(self, batch: Batch, gpu: str, launches: Suspects) -> Finding:
        still = [each for each in batch.flight.standstills if each.device_id == gpu]
        longest = max(still, key=lambda each: (each.suspects.complete, each.still_ns), default=None)
        held_up = longest if longest and longest.still_ns >= self._held_up_ns else None
        suspects = held_up.suspects if held_up and held_up.suspects.names else launches
        work = "work was in flight"
        if held_up:
            work = f"its work had made no progress for {duration(held_up.still_ns / 1e9)}"
        names = f" ({listed(suspects)})" if suspects.names else ""
        return Finding(
            kind="died_in_flight",
            severity="WARN" if held_up else "INFO",
            device_id=gpu,
            since_ns=batch.until_ns,
            sentence=f"{subject(batch)} was ended by a signal or by _exit while {work}{names}; no "
            "GPU fault was seen.",
            next_step="A watchdog or a person may have ended a hang: look at that work first."
            if held_up
            else "Unless it was told to stop, look on the host: at its exit status, its last "
            "output and the kernel's log.",
            evidence=evidence_of(suspects),
        )


def _faulted(batch: Batch, fault: Fault, since_ns: int) -> Finding:
    suspects, details = fault.suspects, []
    error = f" ({fault.error})" if fault.error else ""
    blame = ""
    if suspects.names:
        blame = f"; the suspect is {listed(suspects)}"
    if suspects.names and suspects.launches > 1:
        launches = plural(suspects.launches, "launch")
        details.append(f"{launches} were not known to have ended. The latest are named first.")
    return Finding(
        kind="device_fault",
        severity="ERROR",
        device_id=fault.device_id,
        since_ns=since_ns,
        sentence=f"{subject(batch)} had a fault on its GPU: {fault.cause or 'of unknown cause'}"
        f"{error}{blame}.",
        next_step=fault.advice or "Read the program's own error, and the node's kernel log.",
        evidence={"error.type": fault.error or "_OTHER", **evidence_of(suspects)},
        details=tuple(details),
    )
