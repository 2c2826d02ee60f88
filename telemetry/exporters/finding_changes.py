"""When a finding begins to hold, and when it stops."""

from collections.abc import Iterator
from typing import NamedTuple

from telemetry.events import Batch
from telemetry.findings import Finding


class Change(NamedTuple):
    finding: Finding  # As it last was.
    holds: bool


class FindingChanges:
    def __init__(self) -> None:
        self._held: dict[str, tuple[Finding, ...]] = {}

    def add(self, batch: Batch) -> list[Change]:
        """A finding that holds to its process's end is never cleared."""
        before = self._held.pop(batch.process.instance_id, ())
        if batch.findings and not batch.ended:
            self._held[batch.process.instance_id] = batch.findings
        return [
            *(Change(finding, False) for finding in _missing(before, batch.findings)),
            *(Change(finding, True) for finding in _missing(batch.findings, before)),
        ]


def _missing(these: tuple[Finding, ...], those: tuple[Finding, ...]) -> Iterator[Finding]:
    known = {(finding.key, finding.since_ns) for finding in those}
    return (finding for finding in these if (finding.key, finding.since_ns) not in known)
