"""The table of processes, by GPU."""

from itertools import groupby

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from telemetry.cli.display.terminal import safe
from telemetry.cli.display.wording import UNKNOWN, busy
from telemetry.cli.top.lines import GAP, Cell, cut, padded
from telemetry.cli.top.rows import Entry, Row
from telemetry.events import Untraced
from telemetry.findings import title_of
from telemetry.wording import size

SEVERITY_STYLES = {"ERROR": "bold red", "WARN": "bold yellow", "INFO": "cyan"}

_GPU, _PROGRAM, _WHERE, _BAR = "GPU", "Program", "Pod, rank", ""
_RIGHT = ("PID", "Busy", "Memory", "Launches/s")
_COLUMNS = (_GPU, "PID", _PROGRAM, _WHERE, _BAR, "Busy", "Memory", "Launches/s", "State")
_MOST_CELLS = {_PROGRAM: 15, _WHERE: 40}
# Where room is short, columns give way in this order, to these widths.
_SQUEEZES = (
    *((_BAR, 10), (_WHERE, 22), (_BAR, 5), (_PROGRAM, 9), (_WHERE, 14), (_BAR, 0)),
    *((_PROGRAM, 7), (_WHERE, 9), (_WHERE, 0), ("Launches/s", 0), (_GPU, 0)),
)
_WIDEST_BAR = 20
_STATES = {"aside": "not traced", "no_kernels": "not traced", "untimed": "not timed"}


class Table:
    """With `compact`, a GPU has a column instead of a heading."""

    def __init__(self, entries: list[Entry], width: int, *, compact: bool) -> None:
        self._entries, self._compact = entries, compact
        self._cells = [_cells(entry) for entry in entries]
        self._widths = {
            name: min(
                max([len(name), *(cell_len(cells[name][0]) for cells in self._cells)]),
                _MOST_CELLS.get(name, width),
            )
            for name in _COLUMNS
        }
        self._widths[_BAR] = _WIDEST_BAR * any(map(_share, entries))
        self._widths["Busy"] = max(self._widths["Busy"], len("~100%"))  # So that it stands still.
        self._widths[_GPU] *= compact
        self._widths[_WHERE] *= any(cells[_WHERE][0] for cells in self._cells)
        wanted = self._widths[_WHERE]
        for name, least in _SQUEEZES:
            excess = self.width - width
            if excess > 0 and self._widths[name] > least:
                self._widths[name] = least and max(least, self._widths[name] - excess)
        if self._widths[_WHERE]:  # A column that went altogether may have left some over.
            self._widths[_WHERE] = min(wanted, self._widths[_WHERE] + max(width - self.width, 0))

    @property
    def width(self) -> int:
        return sum(each + len(GAP) for each in self._widths.values() if each)

    def header(self) -> Text:
        names = (self._padded(name, name) for name in _COLUMNS if self._widths[name])
        return Text.assemble(GAP, (GAP.join(names), "bold"))

    def order(self) -> list[Text | int]:
        """Headings, and the indexes of the entries."""
        lines: list[Text | int] = []
        for _, group in groupby(enumerate(self._entries), lambda each: _group_of(each[1])):
            indexes, members = zip(*group, strict=True)
            lines += indexes if self._compact else [_heading(members), *indexes]
        return lines

    def line(self, index: int, *, is_chosen: bool) -> Text:
        line, entry = Text("▸" if is_chosen else " "), self._entries[index]
        cells = self._cells[index] | {_WHERE: (_where(entry, self._widths[_WHERE]), "")}
        for position, name in enumerate(name for name in _COLUMNS if self._widths[name]):
            line.append(GAP if position else " ")
            if name == _BAR:
                line.append_text(_bar(_share(entry), self._widths[_BAR]))
            else:
                text, style = cells[name]
                line.append(self._padded(name, text), style)
            if is_chosen and name == _PROGRAM:
                line.stylize("bold reverse")
        return line

    def _padded(self, name: str, text: str) -> str:
        return padded(text, self._widths[name], ">" if name in _RIGHT else "<")


def rate(count: int, span_s: float) -> str:
    per_s = count / span_s if span_s else 0
    return "<1" if 0 < per_s < 0.5 else f"{per_s:,.0f}"


def _group_of(entry: Entry) -> str | None:
    return None if isinstance(entry, Untraced) else entry.gpu_id


def _heading(members: tuple[Entry, ...]) -> Text:
    rows = [each for each in members if isinstance(each, Row)]
    if not rows:
        return Text.assemble(
            ("Not traced", "bold yellow"),
            (" · these hold a GPU, and their work is not shown", "dim"),
        )
    if not (gpu := rows[0].gpu):
        return Text("No GPU seen", "bold")
    known = [row.memory_bytes for row in rows if row.memory_bytes is not None]
    capacity = max((row.gpu.capacity_bytes or 0 for row in rows if row.gpu), default=0)
    held = f" · {size(sum(known))} held{f' of {size(capacity)}' * bool(capacity)}" * bool(known)
    name = safe(gpu.status.id)
    return Text.assemble(
        (cut(safe(gpu.status.model), 32) or "GPU", "bold blue"),
        (f" · {name if len(name) <= 20 else f'…{name[-12:]}'}{held}", "dim"),
    )


def _share(entry: Entry) -> float | None:
    return entry.gpu.busy_share if isinstance(entry, Row) and entry.gpu else None


def _bar(share: float | None, width: int) -> Text:
    """An empty bar is a measured zero. What was not measured has none."""
    if share is None:
        return Text(" " * width)
    filled = round(min(max(share, 0), 1) * width)
    return Text.assemble(("━" * filled, "green"), ("─" * (width - filled), "dim"))


def _where(entry: Entry, width: int) -> str:
    """The pods of one job differ at the end."""
    if isinstance(entry, Untraced):
        return ""
    pod, rank = safe(entry.process.pod), entry.process.rank
    ending = "" if rank is None else f" #{rank}" if pod else f"rank {rank}"
    if cell_len(pod) > (room := max(width - len(ending), 3)):
        tail = set_cell_size(pod[::-1], min(5, room // 2))[::-1]
        pod = cut(pod, room - cell_len(tail)) + tail
    return pod + ending


def _cells(entry: Entry) -> dict[str, Cell]:
    who = entry if isinstance(entry, Untraced) else entry.process.status
    cells = dict.fromkeys(_COLUMNS, (UNKNOWN, "dim")) | {
        "PID": (str(who.pid), ""),
        _PROGRAM: (safe(who.executable), ""),
        _WHERE: (_where(entry, _MOST_CELLS[_WHERE]), ""),
        "State": _state(entry),
    }
    if isinstance(entry, Untraced) or not (gpu := entry.gpu):
        return cells
    cells[_GPU] = entry.gpu_tail, "blue"
    if entry.memory_bytes is not None:
        cells["Memory"] = size(entry.memory_bytes), ""
    if gpu.launches is not None:
        cells["Launches/s"] = rate(gpu.launches, gpu.span_s), ""
    if share := gpu.busy_share:
        estimated, upper_bound = gpu.status.busy_estimated, gpu.status.busy_upper_bound
        cells["Busy"] = busy(share, estimated=estimated, upper_bound=upper_bound), "bold"
    elif share is not None:
        cells["Busy"] = "0%", ""
    return cells


def _state(entry: Entry) -> Cell:
    if isinstance(entry, Untraced):
        return "not traced", "yellow"
    status = entry.process.status
    if findings := entry.findings:
        return title_of(findings[0].kind).lower(), SEVERITY_STYLES[findings[0].severity]
    if status.level == "off" and status.state != "aside":
        return "level off", "yellow"
    if status.state in _STATES:
        return _STATES[status.state], "yellow"
    if entry.gpu and entry.gpu.is_idle:
        return "idle", "cyan"
    return ("level full", "magenta") if status.level == "full" else ("traced", "dim")
