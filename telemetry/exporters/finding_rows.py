"""Findings as the JSON of `status` and of the summary has them."""

from msgspec import Struct
from msgspec.structs import replace

from telemetry.events import Batch
from telemetry.findings import Evidence, Finding, FindingKind, Severity, worst_first

_MOST_OF_A_KIND = 64


class FindingRow(Struct, frozen=True):
    kind: FindingKind
    severity: Severity
    instance_id: str
    pid: int
    executable: str
    gpu: str
    since_s: float  # From the process's first use of a GPU.
    sentence: str
    next_step: str
    evidence: Evidence
    details: tuple[str, ...]
    cleared: bool = False


def finding_row(batch: Batch, finding: Finding) -> FindingRow:
    process = batch.process
    return FindingRow(
        kind=finding.kind,
        severity=finding.severity,
        instance_id=process.instance_id,
        pid=process.pid,
        executable=process.executable,
        gpu=finding.device_id,
        since_s=max(finding.since_ns - process.started_ns, 0) / 1e9,
        sentence=finding.sentence,
        next_step=finding.next_step,
        evidence=finding.evidence,
        details=finding.details,
    )


class FindingHistory:
    """The latest finding of each kind, for each process and GPU."""

    def __init__(self) -> None:
        self._by_kind: dict[FindingKind, dict[tuple[str, str], FindingRow]] = {}

    def add(self, batch: Batch) -> None:
        instance_id = batch.process.instance_id
        for finding in batch.findings:
            rows = self._by_kind.setdefault(finding.kind, {})
            # The first are kept, since the later ones are often their victims.
            if len(rows) < _MOST_OF_A_KIND or (instance_id, finding.device_id) in rows:
                rows[instance_id, finding.device_id] = finding_row(batch, finding)
        for kind, gpu in batch.cleared:
            row = self._by_kind.get(kind, {}).get((instance_id, gpu))
            if row and not row.cleared:
                self._by_kind[kind][instance_id, gpu] = replace(row, cleared=True)

    def rows(self) -> list[FindingRow]:
        rows = (row for of_kind in self._by_kind.values() for row in of_kind.values())
        return sorted(rows, key=lambda row: (row.cleared, worst_first(row.severity)))
