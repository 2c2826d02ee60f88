"""Draws findings from batches, and from nothing else, so that a recording gives the same ones."""

import logging
from collections.abc import Callable

from msgspec.structs import replace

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
        self._faulty: set[str] = set()

    def add(self, batch: Batch) -> Batch:
        """Returns the batch with the findings that hold as of it."""
        instance_id = batch.process.instance_id
        if instance_id not in self._rules:
            self._rules[instance_id] = [make(self._settings, self._node) for make in _RULES]
            self._raised[instance_id] = set()
        self._node.add(batch)
        findings = self._examine(self._rules[instance_id], batch)
        findings.sort(key=lambda finding: (worst_first(finding.severity), finding.key))
        holding = {finding.key for finding in findings}
        self._raised[instance_id] |= holding
        cleared = self._raised[instance_id] - holding
        if batch.ended:
            del self._rules[instance_id], self._raised[instance_id]
        return replace(batch, findings=tuple(findings), cleared=tuple(sorted(cleared)))

    def _examine(self, rules: list[Rule], batch: Batch) -> list[Finding]:
        """One process's odd figures must not stop the collector that serves all the others."""
        findings: list[Finding] = []
        for rule in rules.copy():
            try:
                findings += rule.examine(batch)
            except Exception as error:
                rules.remove(rule)
                if (name := type(rule).__name__) not in self._faulty:
                    self._faulty.add(name)
                    logging.getLogger("gputap").error(
                        "the rule %s no longer examines PID %d, which is a bug in gputap: %r",
                        name,
                        batch.process.pid,
                        error,
                    )
        return findings
