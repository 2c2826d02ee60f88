"""Findings on a terminal."""

from collections.abc import Iterable

from telemetry.cli.display.terminal import Page, safe
from telemetry.exporters.finding_rows import FindingRow
from telemetry.findings import FindingKind, title_of
from telemetry.wording import duration, first_few

_STYLES = {"ERROR": "bold red", "WARN": "bold yellow", "INFO": "bold"}


def render_findings(page: Page, rows: Iterable[FindingRow], label: str = "") -> None:
    """The first of each kind is given whole, since a job's ranks often have the same."""
    alike: dict[tuple[FindingKind, bool], list[FindingRow]] = {}
    for row in rows:
        alike.setdefault((row.kind, row.cleared), []).append(row)
    for first, *others in alike.values():
        page.line()
        _render(page, first, label)
        if others:
            named = [f"{row.pid} on {safe(row.gpu) or 'its GPUs'}" for row in others]
            page.note(f"Likewise PID {first_few(named)}.", "dim")


def _render(page: Page, row: FindingRow, label: str) -> None:
    title = f"{label}: {title_of(row.kind).lower()}" if label else title_of(row.kind)
    when = f"from {duration(row.since_s)} in" + (", since cleared" if row.cleared else "")
    page.line(
        "  ",
        (title, "bold" if row.cleared else _STYLES.get(row.severity, "")),
        (f" · {safe(row.executable)[:15]} (PID {row.pid}) · {when}", "dim"),
    )
    page.note(safe(row.sentence), "dim" if row.cleared else "")
    if not row.cleared:
        for detail in row.details:
            page.note(safe(detail), "dim")
        page.note(f"Next: {safe(row.next_step)}", "cyan")
