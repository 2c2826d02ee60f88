"""A user's side of a change of level: ask the collector or the segments, and see it taken."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
from msgspec import Struct

from telemetry.collector.clock import boot_ns
from telemetry.collector.levels import LevelAnswer, LevelRequest, change_level, exceeds
from telemetry.collector.live import LiveProcess
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.station import LEVEL_REQUEST, ask
from telemetry.errors import LevelError, SegmentError
from telemetry.events import Level
from telemetry.names import exportable

_PATIENCE_S, _POLL_S = 3.0, 0.02
_NO_ANSWER = "has not taken the level; if it is stopped, it will when it continues"
_SWITCHED_OFF = "is left as it is: the operator has switched its tracing off"


class Outcome(Struct):
    process: LiveProcess
    before: Level = "off"
    after: Level = "off"
    then: Level | None = None  # What follows a timed change, unless it is the process's own level.
    failure: str | None = None  # Continues a sentence that begins with the process.


class _Watched(Struct):
    segment: SegmentFile
    outcome: Outcome
    heartbeats: set[int] = set()


def change_levels(
    processes: Sequence[LiveProcess],
    level: Level | None,
    duration_s: float | None,
    max_level: Level | None,
    *,
    cupti: bool = False,
) -> list[Outcome]:
    """For processes of one directory. Raises LevelError if it is refused for them all."""
    if exceeds(level, max_level):
        raise LevelError(f"max_level is {max_level} in your settings; raise it to ask for {level}")
    outcomes = [Outcome(process) for process in processes]
    with ExitStack() as stack:
        watched = {
            outcome.process.instance_id: _Watched(segment, outcome)
            for outcome in outcomes
            if (segment := _open(outcome, stack))
        }
        request = LevelRequest(level, duration_s, list(watched), cupti)
        answer = _ask_collector(processes[0].directory, request)
        followed = set(answer.asked)
        for instance_id in watched.keys() & (answer.switched_off or []):
            watched.pop(instance_id).outcome.failure = _SWITCHED_OFF
        for instance_id, each in watched.items():
            if instance_id in followed:
                each.outcome.then = answer.own_level
            else:  # There is no collector, or it is another user's and cannot read this segment.
                change_level(each.segment, request, None)
        _await_hooks(list(watched.values()), level)
    return outcomes


def _open(outcome: Outcome, stack: ExitStack) -> SegmentFile | None:
    try:
        segment = stack.enter_context(closing(SegmentFile(outcome.process.segment, "metrics")))
        control = segment.control()
        if control.state != "aside":
            outcome.before = control.level
            return segment
        with closing(SegmentFile(outcome.process.segment, "totals")) as untouched:
            outcome.failure = f"is left as it is: {exportable(untouched.reader.read().reason)}"
    except FileNotFoundError:
        outcome.failure = "has ended"
    except OSError as error:
        outcome.failure = f"is left as it is: cannot open its segment ({error.strerror})"
    except SegmentError as error:
        outcome.failure = f"is left as it is: {error}"
    return None


def _ask_collector(directory: Path, request: LevelRequest) -> LevelAnswer:
    collector = f"the collector of {directory}"
    try:
        reply = ask(directory, LEVEL_REQUEST + msgspec.json.encode(request) + b"\n")
        answer = LevelAnswer() if reply is None else msgspec.json.decode(reply, type=LevelAnswer)
    except TimeoutError:
        raise LevelError(f"{collector} does not answer; if it is suspended, resume it") from None
    except (msgspec.DecodeError, RecursionError):
        raise LevelError(
            f"{collector} does not know this request; restart it with this release of gputap"
        ) from None
    if answer.refusal:
        raise LevelError(f"{collector} refuses: {answer.refusal}")
    return answer


def _await_hooks(waiting: list[_Watched], level: Level | None) -> None:
    asked_ns, deadline = boot_ns(), time.monotonic() + _PATIENCE_S
    while waiting := [each for each in waiting if not _is_settled(each, level, asked_ns)]:
        if time.monotonic() > deadline:
            for each in waiting:
                each.outcome.failure = _NO_ANSWER
            return
        time.sleep(_POLL_S)


def _is_settled(watched: _Watched, level: Level | None, asked_ns: int) -> bool:
    control, outcome = watched.segment.control(), watched.outcome
    outcome.after = control.level
    if control.heartbeat_ns > asked_ns:
        watched.heartbeats.add(control.heartbeat_ns)
    if not watched.segment.is_alive():
        outcome.failure = "has ended"
    elif control.level != level and len(watched.heartbeats) < 2:
        return False  # A hook shows its level just after a heartbeat, so one proves nothing.
    elif level and control.level != level:
        outcome.failure = f"is at {control.level}: the change ran out, or another replaced it"
    return True
