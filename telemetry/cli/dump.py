"""`gputap dump`: the flight recorder's last seconds, or a recording, as a Perfetto trace."""

import logging
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from telemetry.cli.display.progress import batches_with_progress
from telemetry.cli.display.terminal import safe
from telemetry.cli.options import readable_directory_of, seconds_from, settings_from
from telemetry.cli.output_file import spare_inputs
from telemetry.collector.directory import with_its_runs
from telemetry.collector.live import fits
from telemetry.collector.station import DUMP_REQUEST, ask, whose
from telemetry.errors import ChoiceError, DirectoryError, SettingsError
from telemetry.events import Process
from telemetry.exporters.flight_recorder import History
from telemetry.exporters.perfetto.trace import DEFAULT_LAST_S, Trace
from telemetry.exporters.recording.reader import open_recording
from telemetry.exporters.status import pod_of
from telemetry.wording import duration, plural

_log = logging.getLogger("gputap")


def main(arguments: Namespace) -> int:
    output = arguments.output or time.strftime("gputap-%Y%m%d-%H%M%S.pftrace")
    spare_inputs(Path(output), arguments.config)
    if arguments.recording is not None:
        if arguments.pids or arguments.last:
            raise SettingsError("--from converts a whole recording; leave out --last and any PID")
        with open_recording(arguments.recording) as recording, _writing(output) as trace:
            trace.add_batches(batches_with_progress(recording))
        if recording.cut:
            _log.warning("%s", recording.cut)
    else:
        last_s = seconds_from("--last", arguments.last) if arguments.last else DEFAULT_LAST_S
        histories = _histories(readable_directory_of(settings_from(arguments)))
        histories = _chosen(histories, arguments.pids or [])
        with _writing(output) as trace:
            for history in histories:
                trace.add_history(history, last_s)
    _log.setLevel(logging.INFO)
    for line in _account(trace, output, is_live=arguments.recording is None):
        _log.info("%s", line)
    return 0


def _histories(directory: Path) -> list[History]:
    answers = [_ask(each) for each in with_its_runs(directory)]
    if all(answer is None for answer in answers):
        raise DirectoryError(
            f"no collector answers in {directory}, and only a collector keeps the last seconds; "
            "start 'gputap collect', or run the program with 'gputap run'"
        )
    if histories := [history for answer in answers for history in answer or ()]:
        return histories
    raise ChoiceError(
        f"no process{whose(directory)} was traced in the last minutes; see 'gputap status'"
    )


def _ask(directory: Path) -> list[History] | None:
    try:
        if (answer := ask(directory, DUMP_REQUEST)) is None:
            return None
        histories = msgspec.msgpack.decode(answer, type=list[History])
        for history in histories:
            history.tape.events()  # Root asks other users' collectors too.
    except TimeoutError:
        _log.warning("the collector of %s does not answer; it may be suspended", directory)
    except (msgspec.MsgspecError, ValueError, LookupError, RecursionError):
        _log.warning("the collector of %s is of another release; use its gputap", directory)
    else:
        return histories
    return None


def _chosen(histories: list[History], wanted: list[str]) -> list[History]:
    for each in wanted:
        if not any(_fits(history.process, each) for history in histories):
            what = "pod" if "/" in each else "process with the PID or instance id"
            raise ChoiceError(
                f"no {what} {each[:320]!r} was traced in the last minutes; see 'gputap status'"
            )
    return [h for h in histories if not wanted or any(_fits(h.process, each) for each in wanted)]


def _fits(process: Process, wanted: str) -> bool:
    if "/" in wanted:
        return wanted == pod_of(process)
    return fits(wanted, process.pid, process.instance_id)


@contextmanager
def _writing(name: str) -> Iterator[Trace]:
    try:
        with open(name, "wb") as file:
            yield Trace(file)
    except OSError as error:
        raise SettingsError(
            f"cannot write the trace to {safe(name)} ({error.strerror}); give --output another file"
        ) from None


def _account(trace: Trace, output: str, *, is_live: bool) -> Iterator[str]:
    what = f"{plural(trace.launches, 'launch')} of {plural(trace.processes, 'process')}"
    yield f"wrote {what} to {output}; open it at https://ui.perfetto.dev"
    if trace.is_sample:
        remedy = "first run 'gputap level full --all --for 10s'" if is_live else "record at full"
        yield f"these launches are only a sample; to see them all, {remedy}"
    if trace.shortest_ns is not None:
        kept = duration(trace.shortest_ns / 1e9)
        yield f"of the busiest process, the flight recorder had only the last {kept}"
    if trace.lost:
        yield f"{plural(trace.lost, 'event')} had been lost"
