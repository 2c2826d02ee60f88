"""The summary's time split, its table by rank, and its verdict."""

from collections.abc import Iterator
from itertools import groupby

from telemetry.cli.display.findings_view import render_findings
from telemetry.cli.display.terminal import Page, safe
from telemetry.cli.display.wording import AT_LEAST, ESTIMATED, UNKNOWN
from telemetry.exporters.summary import Summary
from telemetry.pace.account import TimeUse
from telemetry.pace.ranks import RankRow
from telemetry.pace.split import Split
from telemetry.wording import duration, percent, plural

_MOST_JOBS, _MOST_RANKS = 4, 16
_WORTH_A_NOTE = 0.05  # Estimates that do not overlap at all can add up to a little too much.
VERDICT_TITLES = {
    "gpu_bound": "healthy",
    "collective_bound": "bound by collectives",
    "copy_bound": "bound by copies",
    "host_bound": "waiting for the host",
    "too_short": "too short to tell",
}
_STYLES = {"gpu_bound": "bold green", "too_short": "bold", "unknown": "bold"}


def time_table(page: Page, use: TimeUse | None) -> None:
    if not use:
        return
    cells = [[name, *split_cells(split, use)] for name, split in named_phases(use)]
    page.line()
    page.table(
        ("Time", "Lasted", "Compute", "Collectives", "Copies", "Idle"), cells, align="<>>>>>"
    )


def named_phases(use: TimeUse) -> list[tuple[str, Split]]:
    if use.steady and use.ending:
        return [("start-up", use.startup), ("steady state", use.steady), ("ending", use.ending)]
    return [("whole run", use.startup)]


def split_cells(split: Split, use: TimeUse) -> Iterator[str]:
    yield duration(split.total_s / use.workers)
    parts = [split.compute_s, split.collectives_s, split.copies_s, split.idle_s]
    marks = [ESTIMATED * use.estimated] * 4
    if split.untimed_copies:
        marks[2] = AT_LEAST
    for part_s, share, mark in zip(parts, _whole_percents(parts), marks, strict=True):
        if part_s is None:
            yield UNKNOWN
        else:
            yield f"{mark}{share}%" if share else "<1%" if part_s else "0%"


def _whole_percents(parts: list[float | None]) -> list[int]:
    """Rounded so that they add up to 100."""
    whole = sum(part or 0 for part in parts) or 1
    exact = [100 * (part or 0) / whole for part in parts]
    shares = [int(each) for each in exact]
    by_remainder = sorted(range(len(parts)), key=lambda index: shares[index] - exact[index])
    for index in by_remainder[: round(sum(exact)) - sum(shares)]:
        shares[index] += 1
    return shares


def notes_on_time(use: TimeUse | None) -> Iterator[str]:
    if not use:
        return
    split = use.steady or use.startup
    if use.workers > 1:
        yield f"The split of time is a mean over {use.workers:,} processes or GPUs."
    if split.untimed_copies:
        yield "Idle time takes in the copies and fills that have no time."
    if split.overlap_s > _WORTH_A_NOTE * split.total_s:
        beside = percent(split.overlap_s / split.total_s)
        yield f"Collectives also ran beside other kernels for {beside} of the time, under Compute."
    if split.collectives_in_graphs:
        yield "Collectives inside graphs have no time of their own, and count as compute."


def rank_tables(page: Page, ranks: list[RankRow], *, estimated: bool) -> None:
    jobs = [list(rows) for _, rows in groupby(ranks, key=lambda row: row.job)]
    jobs = [rows for rows in jobs if len(rows) > 1]
    for rows in jobs[:_MOST_JOBS]:
        ranks_of = f"Rank of {safe(rows[0].job)}" if len(jobs) > 1 else "Rank"
        # The least time in collectives is the mark of the rank that the others wait for.
        kept = sorted(rows, key=lambda row: row.collective_share or 0)[:_MOST_RANKS]
        cells = [rank_cells(row, ESTIMATED * estimated) for row in rows if row in kept]
        header = (ranks_of, "PID", "Compute", "In collectives", "Collectives", "Quiet for")
        page.line()
        page.table(header, cells, align="<>>>>>")
        if more := len(rows) - len(kept):
            page.note(f"{plural(more, 'more rank')} spent no less time in collectives.", "dim")


def rank_cells(row: RankRow, mark: str) -> list[str]:
    shares = (
        UNKNOWN if share is None else mark * (0.01 <= share <= 0.99) + percent(share)
        for share in (row.compute_share, row.collective_share)
    )
    quiet = duration(row.quiet_s) if row.quiet_s >= 60 else f"{row.quiet_s:.0f} s"
    return [str(row.rank), str(row.pid), *shares, f"{row.collectives:,}", quiet]


def findings_and_verdict(page: Page, summary: Summary) -> None:
    """The verdict comes last, and is not said twice."""
    verdict = summary.verdict
    kind = verdict.kind if verdict else None
    render_findings(page, [row for row in summary.findings if row.kind != kind])
    if not verdict:
        return
    of_kind = [row for row in summary.findings if row.kind == kind]
    if any(row.sentence == verdict.sentence and not row.cleared for row in of_kind):
        render_findings(page, [row for row in of_kind if row.cleared])
        render_findings(page, [row for row in of_kind if not row.cleared], "Verdict")
        return
    if kind == "stopped":  # The stops are over, and only these say whose they were.
        render_findings(page, of_kind)
    title = VERDICT_TITLES.get(verdict.kind, verdict.kind.replace("_", " "))
    page.line()
    page.line("  ", (f"Verdict: {title}", _STYLES.get(verdict.kind, "bold yellow")))
    page.note(safe(verdict.sentence))
    page.note(f"Next: {safe(verdict.next_step)}", "cyan")
