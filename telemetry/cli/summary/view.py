"""The summary that `run` and `demo` print."""

import sys
from contextlib import suppress

from telemetry.cli.display.terminal import Page, safe
from telemetry.cli.display.wording import UNKNOWN, busy
from telemetry.cli.summary.counters import counter_tables
from telemetry.cli.summary.notes import mark_of, notes_on
from telemetry.cli.summary.pace import findings_and_verdict, rank_tables, time_table
from telemetry.exporters.summary import Summary
from telemetry.exporters.summary.gpus import GpuRow
from telemetry.exporters.summary.work import WorkRow, together
from telemetry.wording import duration, percent, plural, size

_TOP_KERNELS, _TOP_GRAPHS = 10, 5
_BAR_CELLS, _NUMBERS_WIDTH = 20, 44


def print_summary(summary: Summary, title: str) -> None:
    """To standard error, if it is still there."""
    if sys.stderr:
        with suppress(OSError, SystemExit):  # rich exits on a broken pipe.
            render_summary(Page(sys.stderr), summary, title)


def render_summary(page: Page, summary: Summary, title: str) -> None:
    if not summary.processes:
        page.line(("gputap:", "bold"), " no GPU was used by any process that the hooks could reach")
        return
    page.narrow_for((row.name for row in summary.by_kernel[:_TOP_KERNELS]), _NUMBERS_WIDTH)
    page.line()
    _heading(page, summary, title)
    for gpu in summary.gpus:
        page.line()
        _gpu(page, gpu)
    time_table(page, summary.time)
    rank_tables(page, summary.ranks, estimated=any(gpu.busy_estimated for gpu in summary.gpus))
    graphs_s, kernels_s = wholes_s(summary)
    _work(page, "Graph", summary.by_graph, _TOP_GRAPHS, graphs_s)
    _work(page, "Kernel", summary.by_kernel, _TOP_KERNELS, kernels_s)
    _collectives(page, summary, kernels_s)
    counter_tables(page, summary.counters, _TOP_KERNELS)
    _transfers(page, summary)
    _memory(page, summary)
    page.line()
    for text, style in notes_on(summary):
        page.note(text, style)
    findings_and_verdict(page, summary)


def wholes_s(summary: Summary) -> tuple[float, float]:
    """What a graph's share is of, and a kernel's. Times that overlap cannot be added up."""
    kernels = together("", summary.by_kernel)
    graphs_s, kernels_s = together("", summary.by_graph).time_s or 0, kernels.time_s or 0
    if kernels.timed_in_graphs:
        return graphs_s, kernels_s
    return graphs_s + kernels_s, graphs_s + kernels_s


def _heading(page: Page, summary: Summary, title: str) -> None:
    levels = " and ".join(sorted({process.level for process in summary.processes}))
    facts = f" · {plural(len(summary.processes), 'process')} · level {levels}"
    title, room = safe(title), page.width - len("gputap · ") - len(facts)
    page.line(
        ("gputap", "bold"), " · ", title if len(title) <= room else f"{title[: room - 1]}…", facts
    )


def _gpu(page: Page, gpu: GpuRow) -> None:
    page.line("  ", (gpu.model or "GPU", "bold"), "  ", (gpu.id, "dim"))
    peak = f"peak memory {size(gpu.peak_bytes)}" if gpu.peak_bytes else "no device memory"
    if gpu.busy_share is None:
        page.line(f"  busy time not measured · {peak}")
        return
    filled = round(gpu.busy_share * _BAR_CELLS)
    share = busy(gpu.busy_share, estimated=gpu.busy_estimated, upper_bound=gpu.busy_upper_bound)
    page.line(
        "  ",
        ("█" * filled, "green"),
        ("░" * (_BAR_CELLS - filled), "dim"),
        (f"  busy {share}", "bold"),
        f" of {duration(gpu.traced_s)} · {peak}",
        (" · shared" if gpu.shared_s else "", "yellow"),
    )


def time_cell(row: WorkRow) -> str:
    return UNKNOWN if row.time_s is None else mark_of(row) + duration(row.time_s)


def work_cells(row: WorkRow, total_s: float, *, with_graphs: bool) -> list[str]:
    counts = [row.launches, row.in_graphs] if with_graphs else [row.launches]
    share = percent(row.time_s / total_s) if row.time_s is not None and total_s else ""
    each = "" if row.time_s is None else duration(row.time_s / max(1, row.timed + row.estimated))
    return [row.name, *(f"{count:,}" for count in counts), time_cell(row), share, each]


def _work(page: Page, noun: str, rows: list[WorkRow], top: int, total_s: float) -> None:
    if not rows:
        return
    with_graphs = any(row.in_graphs for row in rows)
    shown = rows
    if len(rows) > top + 1:
        shown = [*rows[:top], together(f"{len(rows) - top:,} more", rows[top:])]
    cells = [work_cells(row, total_s, with_graphs=with_graphs) for row in shown]
    if len(rows) > 1:
        total = work_cells(together("all", rows), total_s, with_graphs=with_graphs)
        cells.append([*total[:-2], "", ""])
    _work_table(page, noun, cells, with_graphs=with_graphs)


def _collectives(page: Page, summary: Summary, total_s: float) -> None:
    if not summary.collectives:
        return
    names = set(summary.collective_kernels)
    compute = together("compute", [row for row in summary.by_kernel if row.name not in names])
    rows = [row for row in (compute, summary.collectives) if row.launches]
    with_graphs = any(row.in_graphs for row in rows)
    cells = [work_cells(row, total_s, with_graphs=with_graphs) for row in rows]
    _work_table(page, "Kind of kernel", cells, with_graphs=with_graphs)


def _work_table(page: Page, noun: str, cells: list[list[str]], *, with_graphs: bool) -> None:
    header = [noun, "Launches", *["In graphs"] * with_graphs, "Time", "Share", "Each"]
    page.line()
    page.table(header, cells, align="<".ljust(len(header), ">"))


def size_cell(row: WorkRow, summary: Summary) -> str:
    return "unknown" if summary.bytes_inexact and not row.bytes else size(row.bytes)


def _transfers(page: Page, summary: Summary) -> None:
    if summary.transfers:
        cells = [
            (
                row.name.replace("_", " "),
                f"{row.launches:,}",
                size_cell(row, summary),
                time_cell(row),
            )
            for row in summary.transfers
        ]
        noun = "Copies and fills" if summary.fills else "Copies"
        page.line()
        page.table((noun, "Count", "Size", "Time"), cells, align="<>>>")


def _memory(page: Page, summary: Summary) -> None:
    if summary.memory:
        cells = [
            (row.kind, f"{row.allocations:,}", f"{row.frees:,}", size(row.peak_bytes))
            for row in summary.memory
        ]
        page.line()
        page.table(("Memory", "Allocations", "Frees", "Peak"), cells, align="<>>>")
