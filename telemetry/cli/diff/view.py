"""A comparison, for people."""

from collections import Counter

from telemetry.cli.display.terminal import Page, safe
from telemetry.cli.display.wording import UNKNOWN
from telemetry.exporters.recording.comparison import Comparison, Doubt, Row, Side
from telemetry.wording import duration, percent

_TOP_ROWS = 10
_LISTED = ("slower", "faster", "new", "gone", "unsure")
_DOUBTS: dict[Doubt | None, str] = {
    "noise": "too few or too scattered times; record for longer",
    "shared_gpu": "another process was using the GPU",
    "collective": "a collective's time is mostly waiting for other ranks",
    "untimed": "one run has no time for it",
}


def render_comparison(page: Page, comparison: Comparison, before: str, after: str) -> None:
    counts = Counter(row.verdict for row in comparison.rows)
    page.narrow_for((safe(row.name) for row in comparison.rows if row.verdict in _LISTED), 52)
    page.line((f"{safe(before)} against {safe(after)}", "bold"), ": mean time per launch")
    table = [line for verdict in _LISTED for line in _section(comparison.rows, verdict)]
    if table:
        page.line()
        header = ["", "Kernel or graph", "Before", "After", "Change", "Share"]
        page.table(header, table, align="<<>>>>", names=1)
    page.line()
    for doubt in dict.fromkeys(row.doubt for row in comparison.rows if row.doubt):
        page.note(f"Unsure: {_DOUBTS[doubt]}.")
    for note in comparison.notes:
        page.note(note, "yellow")
    tally = [f"{counts[verdict]:,} {verdict}" for verdict in counts if verdict != "same"]
    tally += [f"{counts['same']:,} within {comparison.threshold * 100:g}%"] * bool(counts["same"])
    outcome, style = ("Failed", "bold red") if comparison.failed else ("Passed", "bold green")
    page.note(f"{outcome}: {', '.join(tally)}.", style)


def _section(rows: list[Row], verdict: str) -> list[list[str]]:
    chosen = [row for row in rows if row.verdict == verdict]
    lines = [_cells(row) for row in chosen[:_TOP_ROWS]]
    if more := len(chosen[_TOP_ROWS:]):
        lines.append([verdict, f"and {more:,} more", "", "", "", ""])
    return lines


def _cells(row: Row) -> list[str]:
    latest = row.after or row.before
    return [
        row.verdict,
        safe(f"graph {row.name}" if row.kind == "graph" else row.name),
        _mean(row.before),
        _mean(row.after),
        "" if row.change is None else f"{row.change:+,.0%}",
        percent(latest.share) if latest and latest.share is not None else UNKNOWN,
    ]


def _mean(side: Side | None) -> str:
    if not side:
        return ""
    return UNKNOWN if side.mean_s is None else duration(side.mean_s)
