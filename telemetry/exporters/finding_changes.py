"""When a finding begins to hold, and when it stops."""

from typing import NamedTuple

from telemetry.events import Batch
from telemetry.findings import Finding, FindingKey, Severity


class Change(NamedTuple):
    finding: Finding  # As it last was.
    holds: bool


class FindingChanges:
    def __init__(self) -> None:
        self._held: dict[str, tuple[Finding, ...]] = {}

    def add(self, batch: Batch) -> list[Change]:
        """A finding is raised anew if its severity changes. One that holds to its process's end is
        never cleared.
        """
        before = self._held.pop(batch.process.instance_id, ())
        if batch.findings and not batch.ended:
            self._held[batch.process.instance_id] = batch.findings
        holding = {finding.key for finding in batch.findings}
        known = set(map(_identity, before))
        return [
            *(Change(finding, False) for finding in before if finding.key not in holding),
            *(Change(each, True) for each in batch.findings if _identity(each) not in known),
        ]


def _identity(finding: Finding) -> tuple[FindingKey, int, Severity]:
    return finding.key, finding.since_ns, finding.severity
