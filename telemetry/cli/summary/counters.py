"""The summary's tables of hardware counters: a row for each kernel, a column for each counter."""

from collections.abc import Iterator
from itertools import islice

from rich.cells import cell_len

from telemetry.cli.display.terminal import Page
from telemetry.exporters.summary.work import CounterRow
from telemetry.names import short_name

_WIDEST_HEADING = 30
# For the kernel's name and how often it was read.
_KEPT_WIDTH = 34
_WIDEST_MEAN = len("999,999")
_GAP_WIDTH = 2


def counter_tables(page: Page, rows: list[CounterRow], top: int) -> None:
    by_kernel: dict[str, dict[str, CounterRow]] = {}
    for row in rows:
        by_kernel.setdefault(row.kernel, {})[row.name] = row
    shown = dict(islice(by_kernel.items(), top))
    names = sorted({name for counters in shown.values() for name in counters})
    for columns in _side_by_side(names, page.width - _KEPT_WIDTH):
        cells = [
            [kernel, f"{min(samples):,}", *(_mean(counters.get(name)) for name in columns)]
            for kernel, counters in shown.items()
            if (samples := [counters[name].samples for name in columns if name in counters])
        ]
        header = ["Mean per launch", "Read", *map(_heading, columns)]
        page.line()
        page.table(header, cells, align="<".ljust(len(header), ">"))


def _heading(name: str) -> str:
    return short_name(name, _WIDEST_HEADING) if cell_len(name) > _WIDEST_HEADING else name


def _side_by_side(names: list[str], room: int) -> Iterator[list[str]]:
    columns: list[str] = []
    used = 0
    for name in names:
        width = max(cell_len(_heading(name)), _WIDEST_MEAN) + _GAP_WIDTH
        if columns and used + width > room:
            yield columns
            columns, used = [], 0
        columns.append(name)
        used += width
    if columns:
        yield columns


def _mean(row: CounterRow | None) -> str:
    if row is None:
        return ""
    mean = row.total / row.samples
    if 99.5 <= mean < 999_999.5:
        return f"{mean:,.0f}"
    for suffix, unit in (("", 1), (" M", 1e6), (" G", 1e9), (" T", 1e12)):
        if mean < 999.5 * unit:
            return f"{mean / unit:.3g}{suffix}"
    return f"{mean:.1e}"
