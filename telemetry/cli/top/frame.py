"""Lays out a frame: for a screen, where rows are scarce, or for a pipe."""

import time
from collections.abc import Iterator

from rich.text import Text

from telemetry.cli.display.terminal import safe
from telemetry.cli.top.lines import MAX_WIDTH, fitted, spread, wrapped
from telemetry.cli.top.panes import findings_of, findings_pane, kernel_pane
from telemetry.cli.top.rows import Entry, Row, entries_of, key_of, most_telling
from telemetry.cli.top.survey import Picture
from telemetry.cli.top.table import Table
from telemetry.wording import plural

_KEYS = "q quit  ↑↓ choose"
_MARKS = "~ estimated  ≤ at most  > at least  - not measured"
_TROUBLES = {
    "absent": "no collector, so no times; start 'gputap collect'",
    "silent": "the collector does not answer, so no times; is it suspended?",
    "foreign": "the collector is of another release, so no times",
}
# On a crowded screen the panes keep so many rows, each with a blank one above it.
_KERNEL_ROWS, _FINDING_ROWS, _LEAST_TABLE_ROWS = 5, 5, 4
_PLAIN_KERNEL_ROWS, _PLAIN_FINDING_ROWS = 8, 200


class View:
    """Until the user chooses a row, the most telling one is chosen."""

    def __init__(self) -> None:
        self._picture: Picture | None = None
        self._entries: list[Entry] = []
        self._chosen: tuple[str, str] | None = None
        self._scrolled = 0

    def show(self, picture: Picture) -> None:
        self._picture, self._entries = picture, entries_of(picture)

    def move(self, steps: int) -> None:
        if self._entries:
            index = min(max(self._index() + steps, 0), len(self._entries) - 1)
            self._chosen = key_of(self._entries[index])

    def frame(self, width: int, height: int) -> list[Text]:
        """Exactly `height` lines."""
        width, lines = min(width, MAX_WIDTH), []
        if self._picture:
            lines += _heading(self._picture, width)
            room = height - len(lines) - 1
            lines += self._body(width, room) if self._entries else _nobody(self._picture, width)
        lines += [Text() for _ in range(height - len(lines))]
        lines[height - 1 :] = [spread(Text(_KEYS, "dim"), Text(_MARKS, "dim"), width)]
        return [fitted(line, width) for line in lines]

    def _index(self) -> int:
        keys = [key_of(entry) for entry in self._entries]
        return keys.index(
            self._chosen if self._chosen in keys else key_of(most_telling(self._entries))
        )

    def _body(self, width: int, height: int) -> list[Text]:
        """The table comes first, then the findings, and the kernels take what is left."""
        entries, index = self._entries, self._index()
        findings = findings_of(entries, entries[index])
        kept = _KERNEL_ROWS + 1 + (_FINDING_ROWS + 1) * bool(findings)
        room = max(height - kept, min(height, _LEAST_TABLE_ROWS + 1), 3) - 1
        table = Table(entries, width, compact=False)
        if len(table.order()) > room:
            table = Table(entries, width, compact=True)
        lines = [table.header(), *self._window(table, index, room)]

        left = height - len(lines) - 1
        share = max(left - _KERNEL_ROWS - 1, min(left, 2))
        below = findings_pane(findings, width, min(share, max(left // 2, _FINDING_ROWS)))
        rest = max(left - len(below) - bool(below), 0)
        kernels = kernel_pane(entries[index], width, rest, table_width=table.width)
        return [*lines, *(line for pane in (kernels, below) if pane for line in (Text(), *pane))]

    def _window(self, table: Table, index: int, room: int) -> Iterator[Text]:
        order = table.order()
        shown = len(order) if len(order) <= room else room - 1
        position = order.index(index)
        first = min(max(self._scrolled, position - shown + 1), position, len(order) - shown)
        self._scrolled = first
        for each in order[first : first + shown]:
            yield each if isinstance(each, Text) else table.line(each, is_chosen=each == index)
        if shown < len(order):
            hidden = ((first, "above"), (len(order) - first - shown, "below"))
            yield Text("  " + ", ".join(f"{n:,} more {where}" for n, where in hidden if n), "dim")


def plain_frame(picture: Picture, width: int) -> list[Text]:
    """Leaves no process out."""
    width, entries = min(width, MAX_WIDTH), entries_of(picture)
    lines = _heading(picture, width)
    if not entries:
        return [fitted(line, width) for line in (*lines, *_nobody(picture, width))]
    table = Table(entries, width, compact=False)
    lines.append(table.header())
    for each in table.order():
        lines.append(each if isinstance(each, Text) else table.line(each, is_chosen=False))
    panes = [
        kernel_pane(entry, width, _PLAIN_KERNEL_ROWS, table_width=table.width) for entry in entries
    ]
    panes = [pane for pane in panes if pane[1:]]
    panes.append(findings_pane(findings_of(entries, None), width, _PLAIN_FINDING_ROWS))
    lines += (line for pane in panes if pane for line in (Text(), *pane))
    return [fitted(line, width) for line in lines]


def _heading(picture: Picture, width: int) -> list[Text]:
    rows = [entry for entry in entries_of(picture) if isinstance(entry, Row)]
    gpus = {row.gpu_id for row in rows if row.gpu}
    title = Text.assemble(
        ("gputap top", "bold"),
        f" · {plural(len(picture.processes), 'process')}{picture.whose}",
        f" on {plural(len(gpus), 'GPU')}" * bool(gpus),
        (f" · {len(picture.untraced):,} more not traced" * bool(picture.untraced), "yellow"),
    )
    if findings := findings_of([*rows], None):
        title.append(f" · {plural(len(findings), 'finding')}", "bold")
    lines = [spread(title, Text(time.strftime("%H:%M:%S"), "dim"), width)]
    for warning in _warnings(picture):
        lines += wrapped(Text(warning, "yellow"), width, "")
    return [*lines, Text()]


def _warnings(picture: Picture) -> Iterator[str]:
    main = picture.main
    # With nothing there, a collector's absence hides nothing.
    if main.trouble and (main.activity.processes or main.trouble != "absent"):
        yield _TROUBLES[main.trouble]
    if troubled := sum(len(run.activity.processes) for run in picture.runs if run.trouble):
        yield f"no times for {plural(troubled, 'process')} whose 'gputap run' does not answer"
    if picture.census_is_stuck:
        yield "some processes that hold a GPU may be missing: /proc is slow, or one is stuck"


def _nobody(picture: Picture, width: int) -> list[Text]:
    pid = picture.main.activity.collector_pid
    where = f"{safe(picture.directory)} ({f'collector {pid}' if pid else 'no collector'})"
    return [
        *wrapped(Text(f"No process is traced in {where}."), width),
        *wrapped(Text("To trace one: gputap run -- PROGRAM. With no GPU: gputap demo."), width),
    ]
