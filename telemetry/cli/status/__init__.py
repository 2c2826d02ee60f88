"""`gputap status`: who is traced, and what they are doing."""

import io
import logging
import sys
import threading
from argparse import Namespace
from pathlib import Path

import msgspec
import trio

from telemetry.cli.display.terminal import Page, safe
from telemetry.cli.options import readable_directory_of, settings_from
from telemetry.cli.status.view import render_directory, render_untraced
from telemetry.collector.directory import segment_paths, with_its_runs
from telemetry.collector.peek import peek
from telemetry.collector.station import STATUS_REQUEST, ask
from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from telemetry.events import Untraced
from telemetry.exporters.status import DirectoryStatus, StatusBoard
from telemetry.inject.procfs import Holder
from telemetry.inject.untraced import as_untraced, holders

_PATIENCE_S = 10.0


def main(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    directory, *runs = with_its_runs(readable_directory_of(settings))
    statuses = [_status_of(directory, settings)]
    statuses += (status for run in runs if (status := _status_of(run, settings)).processes)
    untraced = _untraced(directory)
    if arguments.json:
        content = msgspec.json.encode({"directories": statuses, "untraced": untraced})
        print(msgspec.json.format(content).decode())
        return 0
    page = Page(sys.stdout or io.StringIO())
    for index, status in enumerate(statuses):
        if index:
            page.line()
        render_directory(page, status)
    if untraced:
        page.line()
        render_untraced(page, untraced)
    return 0


def _status_of(directory: Path, settings: Settings) -> DirectoryStatus:
    is_silent = False
    try:
        if answer := ask(directory, STATUS_REQUEST):
            return msgspec.json.decode(answer, type=DirectoryStatus)
    except (TimeoutError, msgspec.DecodeError, RecursionError):
        is_silent = True
    board, diagnosis = StatusBoard(), Diagnosis(settings)
    for batch in trio.run(peek, directory):
        board.add(diagnosis.add(batch))
    # Whatever this user could open: in a pod, the workload is another user.
    return DirectoryStatus(safe(str(directory)), None, None, board.processes(0), is_silent)


def _untraced(directory: Path) -> list[Untraced]:
    found: list[Holder] = []
    # Listed before and after, for the processes that end or begin meanwhile.
    hex_ids = _hex_ids(directory)
    # In a thread, since /proc hangs on a process that is stuck in a driver.
    survey = threading.Thread(target=found.extend, args=[holders()], daemon=True)
    survey.start()
    survey.join(_PATIENCE_S)
    if survey.is_alive():
        logging.getLogger("gputap").warning(
            "some processes that hold a GPU may be missing: /proc is slow, or one of them is stuck"
        )
    hex_ids |= _hex_ids(directory)
    return [each for holder in found[:] if (each := as_untraced(holder, directory, hex_ids))]


def _hex_ids(directory: Path) -> set[str]:
    return {path.stem for each in with_its_runs(directory) for path in segment_paths(each)}
