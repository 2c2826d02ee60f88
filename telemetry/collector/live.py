"""The live processes that a command may act on, and how a user names one of them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from telemetry.collector.directory import segment_paths, with_its_runs
from telemetry.collector.origin import origin_of
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.station import viewer_of, whose
from telemetry.errors import ChoiceError, SegmentError
from telemetry.names import exportable

# One character more than the longest PID, so that neither can be taken for the other.
_SHORT_ID = 8

_MOST_LISTED = 8


class LiveProcess(Struct, frozen=True):
    segment: Path
    instance_id: str
    pid: int  # As the process sees it.
    executable: str
    source: str  # Which hook traces it.
    started_ns: int  # On the boot clock.
    directory: Path  # Where its collector is, if it has one.


def live_processes(directory: Path) -> list[LiveProcess]:
    """Those that this user may act on, oldest first. Those of any `gputap run` are included."""
    found = [process for each in with_its_runs(directory) for process in _live_in(each)]
    return sorted(found, key=lambda process: process.started_ns)


def _live_in(directory: Path) -> Iterator[LiveProcess]:
    viewer = viewer_of(directory)
    for path in segment_paths(directory):
        with suppress(OSError, SegmentError), closing(SegmentFile(path, "totals")) as segment:
            if viewer in (0, segment.uid) and segment.is_alive():
                identity = segment.reader.identity()
                yield LiveProcess(
                    segment=path,
                    instance_id=origin_of(directory, path).instance_id(identity.instance_id),
                    pid=identity.pid,
                    executable=exportable(identity.executable),
                    source=exportable(identity.source),
                    started_ns=identity.started_ns,
                    directory=directory,
                )


def _is_pid(wanted: str) -> bool:
    return wanted.isascii() and wanted.isdigit() and len(wanted) < _SHORT_ID


def fits(wanted: str, pid: int, instance_id: str) -> bool:
    """`wanted` is a PID, or the start of an instance id."""
    if _is_pid(wanted):
        return pid == int(wanted)
    return bool(wanted) and instance_id.startswith(wanted)


def choose(processes: Sequence[LiveProcess], wanted: str, directory: Path) -> LiveProcess:
    """Raises ChoiceError unless exactly one fits."""
    what = f"PID {wanted}" if _is_pid(wanted) else f"an instance id that begins {wanted[:40]!r}"
    fitting = [each for each in processes if fits(wanted, each.pid, each.instance_id)]
    if not fitting:
        raise ChoiceError(f"no traced process{whose(directory)} has {what}; see 'gputap status'")
    if len(fitting) > 1:
        listed = [f"{each.instance_id} ({each.executable})" for each in fitting[:_MOST_LISTED]]
        more = ["..."] if len(fitting) > _MOST_LISTED else []
        raise ChoiceError(
            f"{len(fitting)} traced processes have {what}; "
            f"name one by its instance id: {', '.join(listed + more)}"
        )
    return fitting[0]
