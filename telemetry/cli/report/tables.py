"""The report's tables. Their cells are the terminal's, each with a number to sort by."""

from collections.abc import Collection, Iterator
from itertools import groupby

from telemetry.cli.display.wording import AT_LEAST, AT_MOST, ESTIMATED, UNKNOWN, busy
from telemetry.cli.summary.notes import mark_of
from telemetry.cli.summary.pace import rank_cells
from telemetry.cli.summary.view import size_cell, time_cell, wholes_s, work_cells
from telemetry.events import WorkKind
from telemetry.exporters.report.content import Cell, Row, Table
from telemetry.exporters.report.timeline import Names
from telemetry.exporters.summary import Summary
from telemetry.exporters.summary.gpus import GpuRow
from telemetry.exporters.summary.work import WorkRow, together
from telemetry.names import short_name
from telemetry.pace.ranks import RankRow
from telemetry.wording import duration, size

_MOST_ROWS, _MOST_JOBS = 2000, 16
_NAME_WIDTH = 90
_IN_GRAPHS = " A launch in a graph that was not timed by itself is in the graph's time alone."
_MARKS = {
    ESTIMATED: "is estimated from a sample",
    AT_LEAST: "leaves out launches that have no time",
    AT_MOST: "may include another process's time",
    UNKNOWN: "was not measured",
}


def tables_of(summary: Summary, names: Names, blamed: Collection[str]) -> dict[str, list[Table]]:
    """`blamed` are instance ids."""
    graphs_s, kernels_s = wholes_s(summary)
    tables = {
        "ranks": list(_ranks(summary, blamed)),
        "kernels": [
            _work("graph", summary.by_graph, graphs_s, names),
            _work("kernel", summary.by_kernel, kernels_s, names),
        ],
        "copies": [_transfers(summary)],
        "memory": [_memory(summary)],
        "gpus": [_gpus(summary.gpus)],
    }
    return {section: [each for each in some if each.rows] for section, some in tables.items()}


def _count(count: int) -> Cell:
    return Cell(f"{count:,}", count)


def _legend(rows: list[WorkRow]) -> str:
    marks = {UNKNOWN if row.time_s is None else mark_of(row) for row in rows}
    legend = "; ".join(f"{mark} {means}" for mark, means in _MARKS.items() if mark in marks)
    return legend and f"{legend}."


def _work(kind: WorkKind, rows: list[WorkRow], total_s: float, names: Names) -> Table:
    with_graphs = any(row.in_graphs for row in rows)
    with_timed = any(row.timed < row.timeable for row in rows)

    def cells(row: WorkRow) -> list[Cell]:
        name, *_, time, share, each = work_cells(row, total_s, with_graphs=False)
        time_s, counted = row.time_s, max(1, row.timed + row.estimated)
        return [
            Cell(short_name(name, _NAME_WIDTH)),
            _count(row.launches),
            *[_count(row.in_graphs)] * with_graphs,
            *[_count(row.timed)] * with_timed,
            Cell(each, time_s and time_s / counted),
            Cell(time, time_s),
            Cell(share, time_s, time_s / total_s if time_s is not None and total_s else None),
        ]

    shown, rest = rows[:_MOST_ROWS], rows[_MOST_ROWS:]
    totals = [Row(cells(together(f"{len(rest):,} more", rest)))] if rest else []
    if len(rows) > 1:
        *counts, _, time, _ = cells(together("all", rows))
        totals.append(Row([*counts, Cell(""), time, Cell("")]))
    counted = ["Launches", *["In graphs"] * with_graphs, *["Timed"] * with_timed]
    return Table(
        [kind.capitalize(), *counted, "Each", "Time", "Share"],
        [Row(cells(row), names.number_of(kind, row.name)) for row in shown],
        totals,
        note=_legend(rows) + _IN_GRAPHS * any(row.in_graphs > row.timed_in_graphs for row in rows),
    )


def _transfers(summary: Summary) -> Table:
    def cells(row: WorkRow) -> Iterator[Cell]:
        yield from (Cell(row.name.replace("_", " ")), _count(row.launches))
        yield Cell(size_cell(row, summary), row.bytes)
        each = row.bytes // max(1, row.launches)
        yield Cell(UNKNOWN) if summary.bytes_inexact else Cell(size(each), each)
        yield Cell(time_cell(row), row.time_s)
        # Only a time that is of all the bytes gives a rate.
        mark = mark_of(row)
        if row.time_s and mark in ("", ESTIMATED) and not (summary.bytes_inexact or row.in_graphs):
            rate = round(row.bytes / row.time_s)
            yield Cell(f"{mark}{size(rate)}/s", rate)
        else:
            yield Cell(UNKNOWN)

    header = ["Direction", "Count", "Size", "Each", "Time", "Rate"]
    rows = [Row(list(cells(row))) for row in summary.transfers]
    return Table(header, rows, note=_legend(summary.transfers))


def _memory(summary: Summary) -> Table:
    rows = [
        Row(
            [
                Cell(row.kind),
                *map(_count, (row.allocations, row.frees, row.failures)),
                Cell(size(row.peak_bytes), row.peak_bytes),
            ]
        )
        for row in summary.memory
    ]
    note = "This is what the runtime handed out: a framework's pool, not its tensors."
    return Table(["Kind", "Allocations", "Frees", "Failed", "Peak"], rows, note=note)


def _gpus(gpus: list[GpuRow]) -> Table:
    def cells(gpu: GpuRow) -> Iterator[Cell]:
        yield from (Cell(gpu.id), Cell(gpu.model), _count(gpu.processes))
        yield Cell(duration(gpu.traced_s), gpu.traced_s)
        yield Cell(size(gpu.peak_bytes) if gpu.peak_bytes else "none", gpu.peak_bytes)
        if (share := gpu.busy_share) is None:
            yield Cell(UNKNOWN)
        else:
            text = busy(share, estimated=gpu.busy_estimated, upper_bound=gpu.busy_upper_bound)
            yield Cell(text, share, share)

    header = ["GPU", "Model", "Processes", "Traced for", "Peak memory", "Busy"]
    return Table(header, [Row(list(cells(gpu))) for gpu in gpus[:_MOST_ROWS]], text_columns=2)


def _ranks(summary: Summary, blamed: Collection[str]) -> Iterator[Table]:
    mark = ESTIMATED * any(gpu.busy_estimated for gpu in summary.gpus)

    def row_of(row: RankRow) -> Row:
        rank, pid, compute, waiting, launched, quiet = rank_cells(row, mark)
        is_blamed = row.instance_id in blamed
        cells = [
            Cell(rank + ", to blame" * is_blamed, row.rank),
            Cell(row.host),
            Cell(pid, row.pid),
            Cell(compute, row.compute_share, row.compute_share),
            Cell(waiting, row.collective_share, row.collective_share),
            Cell(launched, row.collectives),
            Cell(quiet, row.quiet_s),
        ]
        return Row(cells, is_blamed=is_blamed)

    header = ["Rank", "Node", "PID", "Compute", "In collectives", "Collectives", "Quiet for"]
    jobs = [list(rows) for _, rows in groupby(summary.ranks, key=lambda row: row.job)]
    jobs = [rows for rows in jobs if len(rows) > 1][:_MOST_JOBS]
    for rows in jobs:
        note = f"Job {rows[0].job}. " if len(jobs) > 1 and rows[0].job else ""
        note += "A rank that spends long in collectives is usually waiting for another."
        yield Table(header, [*map(row_of, rows)], text_columns=2, note=note)
