"""The report's verdict and findings."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from telemetry.cli.summary.pace import VERDICT_TITLES
from telemetry.exporters.finding_rows import FindingRow
from telemetry.exporters.report.content import Remark
from telemetry.exporters.summary import Summary
from telemetry.findings import FindingKind, Severity, title_of
from telemetry.wording import duration, first_few

_NO_WORK = Remark(
    "No GPU work was recorded",
    "INFO",
    "No process that the hooks could reach used a GPU.",
    "If one should have, run gputap doctor where it ran.",
    cleared=True,
)


class Remarks(NamedTuple):
    verdicts: list[Remark]
    findings: list[Remark]
    blamed: set[str]  # Instance ids.


def remarks_on(summary: Summary, labels: Mapping[str, str]) -> Remarks:
    """A finding that is the verdict is not said twice."""
    if not (verdict := summary.verdict):
        return Remarks([_NO_WORK], [], set())
    alike: dict[tuple[FindingKind, bool], list[FindingRow]] = {}
    for row in sorted(summary.findings, key=lambda row: (row.cleared, _is_other(row, summary))):
        alike.setdefault((row.kind, row.cleared), []).append(row)
    findings = [_remark(rows, labels) for rows in alike.values()]
    title = f"Verdict: {VERDICT_TITLES.get(verdict.kind, verdict.kind.replace('_', ' '))}"
    if findings and findings[0].sentence == verdict.sentence:
        return Remarks([replace(findings[0], title=title)], findings[1:], _blamed(summary))
    is_open = verdict.kind in ("too_short", "unknown")
    severity: Severity = "INFO" if is_open or verdict.kind == "gpu_bound" else "WARN"
    first = Remark(title, severity, verdict.sentence, verdict.next_step, cleared=is_open)
    return Remarks([first], findings, _blamed(summary))


def _is_other(row: FindingRow, summary: Summary) -> bool:
    return not summary.verdict or row.sentence != summary.verdict.sentence


def _remark(rows: list[FindingRow], labels: Mapping[str, str]) -> Remark:
    """The first is given whole, since a job's ranks often have the same."""
    who, *others = (labels.get(r.instance_id, f"{r.executable} (PID {r.pid})") for r in rows)
    first = rows[0]
    details = () if first.cleared else first.details
    if others := [each for each in dict.fromkeys(others) if each != who]:
        details += (f"Likewise {first_few(others, '; ', '; ')}.",)
    return Remark(
        title=title_of(first.kind),
        severity=first.severity,
        sentence=first.sentence,
        next_step="" if first.cleared else first.next_step,
        details=details,
        who=f"{who} · from {duration(first.since_s)} in" + ", since cleared" * first.cleared,
        cleared=first.cleared,
        moments=[(row.instance_id, row.gpu, row.since_s) for row in rows],
    )


def _blamed(summary: Summary) -> set[str]:
    """A rank that has died is named in another's finding."""
    jobs = {row.instance_id: row.job for row in summary.ranks}
    culprits = {
        (jobs.get(row.instance_id), row.evidence.get("gputap.straggler.rank"))
        for row in summary.findings
        if row.kind == "straggler" and not row.cleared
    }
    return {row.instance_id for row in summary.ranks if (row.job, row.rank) in culprits}
