"""`gputap level`: change the level of running processes."""

import io
import logging
import sys
from argparse import Namespace
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import cast, get_args

import msgspec

from telemetry.cli.display.terminal import Page
from telemetry.cli.options import readable_directory_of, seconds_from, settings_from
from telemetry.collector.level_change import Outcome, change_levels
from telemetry.collector.levels import MAX_CHANGE_S
from telemetry.collector.live import LiveProcess, choose, live_processes
from telemetry.collector.segment_file import allow_many_segments
from telemetry.collector.station import STATUS_REQUEST, ask
from telemetry.config import values
from telemetry.errors import ChoiceError, LevelError, SettingsError
from telemetry.events import Level
from telemetry.exporters.status import DirectoryStatus, ProcessStatus
from telemetry.wording import duration

_RESET = "reset"
_MIN_CHANGE_S = 0.5  # A hook looks ten times a second.
_DIRECTORIES_AT_ONCE = 16
_LASTING_COST = (
    "once a process on an NVIDIA GPU has loaded CUPTI, its graph launches stay slower until it "
    "ends, at any level; 'gputap status' shows which have"
)

_log = logging.getLogger("gputap")


def main(arguments: Namespace) -> int:
    level, duration_s = _wanted(arguments)
    settings = settings_from(arguments)
    groups: defaultdict[Path, list[LiveProcess]] = defaultdict(list)
    for process in _chosen(arguments, readable_directory_of(settings)):
        groups[process.directory].append(process)

    if arguments.cupti:
        _log.warning(_LASTING_COST)
    allow_many_segments()
    # Side by side, so that one suspended `run` does not delay the change in the others.
    with ThreadPoolExecutor(_DIRECTORIES_AT_ONCE) as pool:
        changes = [
            pool.submit(
                change_levels, group, level, duration_s, settings.max_level, cupti=arguments.cupti
            )
            for group in groups.values()
        ]
    page, status = Page(sys.stdout or io.StringIO()), 0
    for change in changes:
        try:
            for outcome in change.result():
                _report(page, outcome, duration_s)
                status |= bool(outcome.failure)
        except LevelError as error:
            _log.error("%s", error)
            status = 1
    return status


def _wanted(arguments: Namespace) -> tuple[Level | None, float | None]:
    try:
        word = values.choice(*get_args(Level), _RESET)(arguments.wanted)
    except values.BadValueError as error:
        raise SettingsError(f"the level {error}") from None
    level = None if word == _RESET else cast(Level, word)
    if arguments.cupti and level != "full":
        raise SettingsError(f"--cupti goes only with level full; leave it out for {word}")
    if arguments.duration is None:
        return level, None
    if level is None:
        raise SettingsError("reset ends a change, so it has no length; leave out --for")
    seconds = seconds_from("--for", arguments.duration, least_s=_MIN_CHANGE_S, most_s=MAX_CHANGE_S)
    return level, seconds


def _chosen(arguments: Namespace, directory: Path) -> list[LiveProcess]:
    if bool(arguments.pids) == arguments.all:
        raise SettingsError("give either the PIDs that 'gputap status' shows, or --all")
    processes = live_processes(directory)
    if not arguments.all:
        named = (_named(processes, directory, wanted) for wanted in arguments.pids)
        return list(dict.fromkeys(process for each in named for process in each))
    if not processes:
        raise ChoiceError(f"no process is traced in {directory}; see 'gputap status'")
    return processes


def _named(processes: list[LiveProcess], directory: Path, wanted: str) -> list[LiveProcess]:
    if "/" not in wanted:
        return [choose(processes, wanted, directory)]
    # The collector knows where a process runs; its segment does not.
    in_pod = {each.instance_id for each in _followed_in(directory) if each.pod == wanted}
    if found := [each for each in processes if each.instance_id in in_pod]:
        return found
    raise ChoiceError(f"the collector follows no pod {wanted[:320]!r}; see 'gputap status'")


def _followed_in(directory: Path) -> list[ProcessStatus]:
    with suppress(TimeoutError, msgspec.DecodeError):
        if answer := ask(directory, STATUS_REQUEST):
            return msgspec.json.decode(answer, type=DirectoryStatus).processes
    raise ChoiceError(f"no collector answers in {directory}, and only it knows pods; give a PID")


def _report(page: Page, outcome: Outcome, duration_s: float | None) -> None:
    who = f"{outcome.process.pid} ({outcome.process.executable[:15]})"
    if outcome.failure:
        _log.error("%s %s", who, outcome.failure)
        return
    change = "stays at" if outcome.before == outcome.after else f"went from {outcome.before} to"
    ending = ""
    if duration_s:
        ending = f" for {duration(duration_s)}, then {outcome.then or 'its own level'}"
    page.line(f"{who} {change} ", (outcome.after, "bold"), ending)
