"""`gputap status`: who is traced, and what they are doing."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import msgspec
import trio

from telemetry.cli.options import readable_directory_of, settings_from
from telemetry.cli.terminal import Page, safe
from telemetry.cli.wording import (
    ESTIMATED,
    UNKNOWN,
    describe_delivery,
    duration,
    percent,
    plural,
    size,
)
from telemetry.collector.directory import with_its_runs
from telemetry.collector.peek import peek
from telemetry.collector.station import STATUS_REQUEST, ask
from telemetry.exporters.status import DirectoryStatus, ProcessStatus, StatusBoard

_SHORT_GPU_ID = 12
_WORTH_A_NOTE_S = 10


def main(arguments: Namespace) -> int:
    directory, *runs = with_its_runs(readable_directory_of(settings_from(arguments)))
    statuses = [_status_of(directory), *(each for each in map(_status_of, runs) if each.processes)]
    if arguments.json:
        print(msgspec.json.format(msgspec.json.encode({"directories": statuses})).decode())
        return 0
    page = Page(sys.stdout or io.StringIO())
    for index, status in enumerate(statuses):
        if index:
            page.line()
        _render(page, status)
    return 0


def _status_of(directory: Path) -> DirectoryStatus:
    is_silent = False
    try:
        if answer := ask(directory, STATUS_REQUEST):
            return msgspec.json.decode(answer, type=DirectoryStatus)
    except (TimeoutError, msgspec.DecodeError):
        is_silent = True
    board = StatusBoard()
    for batch in trio.run(peek, directory):
        board.add(batch)
    return DirectoryStatus(
        safe(str(directory)), None, None, board.processes(os.geteuid()), is_silent
    )


def _render(page: Page, status: DirectoryStatus) -> None:
    if status.collector_silent:
        collector = "its collector does not answer; is it suspended?"
    elif status.collector_pid is None:
        collector = "no collector; start one with 'gputap collect'"
    else:
        collector = f"collector {status.collector_pid}"
    page.line((safe(status.directory), "bold"), f" · {collector}")
    if status.export:
        page.note(
            safe(describe_delivery(status.export)), "yellow" if status.export.last_error else "dim"
        )
    if not status.processes:
        page.note("No process is traced.")
        return
    header = ("PID", "Program", "Level", "GPU", "Busy", "Memory", "Kernels", "Top kernel")
    rows = [[safe(cell) for cell in row] for process in status.processes for row in _rows(process)]
    page.table(header, rows, align="><<<>>><", names=len(header) - 1)
    for process in status.processes:
        for note in _notes(process):
            page.note(f"{process.pid}: {safe(note)}", "yellow")


def _rows(process: ProcessStatus) -> Iterator[tuple[str, ...]]:
    who: tuple[str, ...] = (str(process.pid), process.executable[:15], process.level)
    kernels = UNKNOWN if process.state == "aside" else f"{process.kernels:,}"
    if not process.gpus:
        yield (*who, UNKNOWN, UNKNOWN, UNKNOWN, kernels, "")
    for gpu in process.gpus:
        mark = ESTIMATED if gpu.busy_estimated else ""
        busy = UNKNOWN if gpu.busy_share is None else mark + percent(gpu.busy_share)
        yield (*who, _short_id(gpu.id), busy, size(gpu.memory_bytes), kernels, gpu.top_kernel or "")
        who, kernels = ("", "", ""), ""


def _short_id(gpu_id: str) -> str:
    """Its end, since the ids of one machine's GPUs may all begin alike."""
    return gpu_id if len(gpu_id) <= _SHORT_GPU_ID else f"…{gpu_id[1 - _SHORT_GPU_ID :]}"


def _notes(process: ProcessStatus) -> Iterator[str]:
    if process.state != "tracing":
        yield process.reason
    if process.lost:
        yield f"{plural(process.lost, 'event')} lost; counts and bytes are still exact"
    for gpu in process.gpus:
        if gpu.oldest_age_s >= _WORTH_A_NOTE_S:
            yield f"a launch on {gpu.id} has been unfinished for {duration(gpu.oldest_age_s)}"
