"""What lies below the table: one process's kernels, and the findings."""

from collections.abc import Iterator

from rich.text import Text

from telemetry.cli.display.terminal import safe
from telemetry.cli.display.wording import UNKNOWN
from telemetry.cli.status.view import notes_on_process
from telemetry.cli.summary.notes import mark_of
from telemetry.cli.top.lines import GAP, at_most, padded, wrapped
from telemetry.cli.top.rows import Entry, Row, name_of
from telemetry.cli.top.table import SEVERITY_STYLES, rate
from telemetry.events import Untraced
from telemetry.exporters.finding_rows import FindingRow
from telemetry.exporters.status.activity import GpuActivity
from telemetry.exporters.summary.work import WorkRow
from telemetry.findings import title_of, worst_first
from telemetry.names import short_name
from telemetry.wording import duration, percent

_NUMBERS = {"Launches/s": 10, "Time": 8, "Share": 5, "Each": 7}
_NUMBERS_WIDTH = sum(_NUMBERS.values()) + len(GAP) * (len(_NUMBERS) + 1)
_NARROWEST_NAME, _USUAL_WIDTH = 24, 80
_MOST_NOTE_LINES, _MOST_CHARACTERS = 4, 1000


def kernel_pane(entry: Entry, width: int, height: int, *, table_width: int) -> list[Text]:
    """At most `height` lines. It is no wider than the table above unless its names need that."""
    notes = _place(entry, width)
    notes += [
        line
        for note in _notes(entry)
        for line in wrapped(Text(safe(note[:_MOST_CHARACTERS]), "yellow"), width)
    ]
    gpu = entry.gpu if isinstance(entry, Row) else None
    if not (gpu and gpu.work):
        if gpu and gpu.launches == 0:
            notes.append(Text(f"{GAP}no kernel was launched in the last {gpu.span_s:.0f} s"))
        return at_most([Text(name_of(entry), "bold"), *notes], height)
    notes = at_most(notes, min(_MOST_NOTE_LINES, (height - 1) // 2))
    rows = gpu.work[: max(height - 1 - len(notes), 0)]
    longest = max((len(short_name(row.name, width)) for row in rows), default=0)
    width = min(width, max(table_width, _USUAL_WIDTH, longest + _NUMBERS_WIDTH))
    return [*_kernel_table(name_of(entry), gpu, rows, width), *notes][:height]


def _place(entry: Entry, width: int) -> list[Text]:
    """In full, since the table has room for only part of the pod's name."""
    if isinstance(entry, Untraced) or not (container := entry.process.status.container):
        return []
    place = " · ".join(filter(None, (entry.process.status.pod, container)))
    return [*wrapped(Text(safe(place[:_MOST_CHARACTERS]), "dim"), width)][:1]


def _notes(entry: Entry) -> Iterator[str]:
    if isinstance(entry, Untraced):
        yield f"it holds a GPU, but {entry.reason}"
        return
    if entry.process.status.level == "off":
        yield f"its level is off; to trace it: gputap level light {entry.process.status.pid}"
    yield from notes_on_process(entry.process.status)


def _kernel_table(who: str, gpu: GpuActivity, rows: list[WorkRow], width: int) -> Iterator[Text]:
    numbers = list(_NUMBERS.values())
    while (room := width - len(GAP) - sum(numbers) - len(GAP) * len(numbers)) < _NARROWEST_NAME:
        if len(numbers) == 1:
            break
        numbers.pop()

    def figures(cells: list[str]) -> str:
        return "".join(GAP + cell.rjust(n) for cell, n in zip(cells, numbers, strict=False))

    title = Text.assemble(
        (who, "bold"),
        (f" · last {gpu.span_s:.0f} s", "dim"),
        (f" · top {len(rows)} of {gpu.names:,}" * (len(rows) < gpu.names), "dim"),
    )
    title.truncate(max(room, 0) + len(GAP), overflow="ellipsis", pad=True)
    yield title + Text(figures(list(_NUMBERS)), "bold")
    for row in rows:
        name = padded(short_name(safe(row.name), room), max(room, 1))
        yield Text(GAP + name + figures([rate(row.launches, gpu.span_s), *_times(row, gpu)]))


def _times(row: WorkRow, gpu: GpuActivity) -> list[str]:
    if row.time_s is None:
        return [UNKNOWN] * 3
    return [
        mark_of(row) + duration(row.time_s),
        percent(row.time_s / gpu.whole_s) if gpu.whole_s else UNKNOWN,
        duration(row.time_s / max(1, row.timed + row.estimated)),
    ]


def findings_of(entries: list[Entry], chosen: Entry | None) -> list[FindingRow]:
    """Those of `chosen` first, and then the worst."""
    own = chosen.findings if isinstance(chosen, Row) else []
    rows = (row for entry in entries if isinstance(entry, Row) for row in entry.findings)
    ordered = [*own, *sorted(rows, key=lambda row: worst_first(row.severity))]
    return list({(row.instance_id, row.kind, row.gpu): row for row in ordered}.values())


def findings_pane(findings: list[FindingRow], width: int, height: int) -> list[Text]:
    """At most `height` lines. As many as fit are given whole, and the rest get a line each."""
    lines: list[Text] = []
    for index, row in enumerate(findings):
        room, later = height - len(lines), len(findings) - index - 1
        if room <= 0:
            break
        if room == 1 and later and index:
            return [*lines, Text(f"and {later + 1:,} more; choose a process to see its own", "dim")]
        whole = wrapped(_sentence(row), width)
        whole[0] = whole[0][len(GAP) :]
        whole += wrapped(Text(f"Next: {safe(row.next_step[:_MOST_CHARACTERS])}", "dim"), width)
        if not index:
            lines += at_most(whole, max(room - min(later, 1), 1))
        else:
            lines += whole if len(whole) + later <= room else [_sentence(row)]
    return lines


def _sentence(row: FindingRow) -> Text:
    return Text.assemble(
        (title_of(row.kind), SEVERITY_STYLES[row.severity]),
        (f" · PID {row.pid} · ", "dim"),
        safe(row.sentence[:_MOST_CHARACTERS]),
    )
