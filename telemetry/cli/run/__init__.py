"""`gputap run`: a command under the hooks, with a collector of its own."""

import logging
import os
import shlex
import socket
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import trio
from msgspec.structs import replace

from telemetry.cli.display.findings_log import FindingLog
from telemetry.cli.display.wording import describe_untraced
from telemetry.cli.env import loadable_libraries
from telemetry.cli.options import directory_of, settings_from
from telemetry.cli.run.child import Child, child_with_our_signals, end_as, original_environment
from telemetry.cli.run.record_file import recorder_for
from telemetry.cli.summary.file import check_writable, write_summary
from telemetry.collector.directory import own_folder, private_directory
from telemetry.collector.station import take_station
from telemetry.config import Settings
from telemetry.errors import CommandError, DirectoryError, SettingsError
from telemetry.exporters.recording.recorder import Recorder
from telemetry.exporters.recording.title import title_without_secrets
from telemetry.exporters.summary import Summary, SummaryBuilder
from telemetry.findings import FindingKind
from telemetry.inject.apptainer import ContainerError, into_container, starts_container
from telemetry.inject.environment import hook_variables
from telemetry.inject.lookout import Lookout
from telemetry.inject.untraced import DISABLED
from telemetry.service import Service
from telemetry.wording import plural, size

# Workers often end a moment after their launcher. A daemon never does, and is not waited for.
_STRAGGLER_PATIENCE_S = 2.0

# The other findings keep for the summary. After these, there may never be one.
_CANNOT_WAIT: tuple[FindingKind, ...] = ("stuck", "straggler", "memory_growth")

_log = logging.getLogger("gputap")


def main(arguments: Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise SettingsError("there is nothing to run; try 'gputap run -- python train.py'")
    settings, title = settings_from(arguments), title_without_secrets(command)
    on_one_line = shlex.join(" ".join(word.split()) or word for word in command)
    return trace(command, settings, title, arguments.summary, arguments.record, on_one_line)


def trace(
    command: Sequence[str],
    settings: Settings,
    title: str,
    summary_file: str | None,
    record_file: str | None,
    private_title: str = "",
) -> int:
    """`title` is fit to pass on. The terminal shows `private_title`, if there is one."""
    if summary_file:
        check_writable(summary_file)
    recorder = recorder_for(record_file, command, title, settings)
    title = private_title or title
    try:
        status = trio.run(_trace_and_report, command, settings, title, summary_file, recorder)
    except* CommandError as group:
        raise group.exceptions[0] from None
    return end_as(status)


async def _trace_and_report(
    command: Sequence[str],
    settings: Settings,
    title: str,
    summary_file: str | None,
    recorder: Recorder | None,
) -> int:
    # To the very end, so that an impatient second Ctrl-C does not cost the summary.
    with child_with_our_signals(command) as child:
        status, summary = await _trace(child, settings, recorder)
        if summary_file:
            write_summary(summary_file, summary)
        if not summary.untraced_because:
            from telemetry.cli.summary.view import print_summary  # Not before the command starts.

            print_summary(summary, title)
        if recorder:
            _finish(recorder, status)
    return status


def _finish(recorder: Recorder, status: int) -> None:
    recorder.finish(status)
    if recorder.is_whole:
        what = plural(recorder.events, "event")
        missed = f"; {recorder.missed:,} more came too fast" if recorder.missed else ""
        _log.warning("recorded %s to %s (%s)%s", what, recorder.name, size(recorder.size), missed)


async def _trace(
    child: Child, settings: Settings, recorder: Recorder | None
) -> tuple[int, Summary]:
    builder = SummaryBuilder()
    observers = [builder.add, FindingLog(_CANNOT_WAIT).add]
    environment = original_environment()
    with ExitStack() as stack:
        try:
            directory = stack.enter_context(private_directory(_usable_parent(settings)))
            listener = stack.enter_context(take_station(directory))
            child.command, environment = _hooked(child.command, environment, settings, directory)
        except (DirectoryError, ContainerError) as error:
            _log.warning("not tracing: %s", error)
            return await child.run(environment), builder.finish(None, str(error))

        record = recorder.add if recorder else None
        service = Service(directory, settings, observers, transient=True, record=record)
        failures: list[str] = []
        lookout = Lookout()
        async with trio.open_nursery() as nursery:
            await nursery.start(_serve_harmlessly, service, listener, failures)
            status = await child.run(environment, lookout.watch)
            with trio.move_on_after(_STRAGGLER_PATIENCE_S):
                while service.collector.any_alive():  # noqa: ASYNC110 (a lock gives no event)
                    await trio.sleep(0.02)
            service.collector.stop()
    summary = builder.finish(service.delivery, *failures)
    traced = {process.instance_id: process.pid for process in summary.processes}
    summary = replace(summary, untraced=lookout.untraced(directory, traced))
    if not (summary.processes or failures) and (reason := _why_none_was_traced(summary, settings)):
        _log.warning("nothing was traced: %s", reason)
        summary = replace(summary, untraced_because=reason)
    return status, summary


def _hooked(
    command: Sequence[str], environment: dict[str, str], settings: Settings, directory: Path
) -> tuple[Sequence[str], dict[str, str]]:
    # Any link to the libraries must outlast `directory`, as the command's daemons do.
    libraries = loadable_libraries(directory.parent.parent)
    if starts_container(command):
        return into_container(command, environment, settings, directory, libraries)
    settings = replace(settings, dir=str(directory))
    return command, environment | hook_variables(settings, environment, libraries)


def _why_none_was_traced(summary: Summary, settings: Settings) -> str:
    """Empty if, for all that we know, no GPU was used."""
    return DISABLED if settings.enabled is False else "; ".join(describe_untraced(summary.untraced))


def _usable_parent(settings: Settings) -> Path:
    try:
        return own_folder(directory_of(settings)).parent
    except DirectoryError:
        if settings.dir:
            raise
    # Some sandboxes have no /dev/shm, and nobody asked for it in particular.
    return Path(tempfile.gettempdir(), f"gputap-{os.geteuid()}")


async def _serve_harmlessly(
    service: Service,
    listener: socket.socket,
    failures: list[str],
    *,
    task_status: trio.TaskStatus[None],
) -> None:
    """A fault of ours must not take the command's signals or exit status with it."""
    try:
        async with trio.open_nursery() as nursery:
            await nursery.start(service.run, listener)
            task_status.started()
    except Exception as error:
        failures.append(f"the collector failed, which is a bug in gputap: {error!r}")
        _log.error("%s", failures[0])
        with suppress(RuntimeError):  # It had started already.
            task_status.started()
