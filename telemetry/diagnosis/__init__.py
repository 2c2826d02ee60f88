"""Draws findings from batches, and from nothing else, so that a recording gives the same ones."""

from collections.abc import Callable

from msgspec.structs import replace

from telemetry import faults
from telemetry.config import Settings
from telemetry.diagnosis.crash import Crash
from telemetry.diagnosis.idle import IdleHolder
from telemetry.diagnosis.memory_growth import MemoryGrowth
from telemetry.diagnosis.memory_shortage import OutOfMemory
from telemetry.diagnosis.rule import Node, Rule
from telemetry.diagnosis.straggler import Straggler
from telemetry.diagnosis.stuck import Stuck
from telemetry.diagnosis.stuck_process import Stopped
from telemetry.diagnosis.waiting import Waiting
from telemetry.events import Batch
from telemetry.findings import Finding, FindingKey, worst_first

_RULES: list[Callable[[Settings, Node], Rule]] = [
    Stuck,
    Stopped,
    Crash,
    OutOfMemory,
    MemoryGrowth,
    IdleHolder,
    Waiting,
    Straggler,
]


class Diagnosis:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._node = Node()
        self._rules: dict[str, list[Rule]] = {}
        self._raised: dict[str, set[FindingKey]] = {}

    def add(self, batch: Batch) -> Batch:
        """Returns the batch with the findings that hold as of it."""
        instance_id = batch.process.instance_id
        if instance_id not in self._rules:
            self._rules[instance_id] = [make(self._settings, self._node) for make in _RULES]
            self._raised[instance_id] = set()
        self._node.add(batch)
        findings = _examine(self._rules[instance_id], batch)
        findings.sort(key=lambda finding: (worst_first(finding.severity), finding.key))
        holding = {finding.key for finding in findings}
        self._raised[instance_id] |= holding
        cleared = self._raised[instance_id] - holding
        if batch.ended:
            del self._rules[instance_id], self._raised[instance_id]
        return replace(batch, findings=tuple(findings), cleared=tuple(sorted(cleared)))


def _examine(rules: list[Rule], batch: Batch) -> list[Finding]:
    """A rule that fails is given up for this process, which needs no dropping for that."""
    findings: list[Finding] = []
    for rule in rules.copy():
        with faults.guard(f"the rule {type(rule).__name__}"):
            findings += rule.examine(batch)
            continue
        rules.remove(rule)
    return findings
