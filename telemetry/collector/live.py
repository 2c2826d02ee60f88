"""The live processes that a command may act on, and how a user names one of them."""

import os
import uuid
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from telemetry.collector.directory import segment_paths, with_its_runs
from telemetry.collector.segment_file import SegmentFile
from telemetry.errors import ChoiceError, SegmentError
from telemetry.names import exportable

# One character more than the longest PID, so that neither can be taken for the other.
SHORT_ID = 8

_MOST_LISTED = 8


class LiveProcess(Struct, frozen=True):
    segment: Path
    instance_id: str
    pid: int  # As the process sees it.
    executable: str
    source: str  # Which hook traces it.
    started_ns: int  # On the boot clock.

    @property
    def directory(self) -> Path:
        """Where its collector is, if it has one."""
        return self.segment.parents[1]


def live_processes(directory: Path) -> list[LiveProcess]:
    """This user's, or everyone's for root, oldest first. Those of any `gputap run` are included."""
    found = []
    for path in (path for each in with_its_runs(directory) for path in segment_paths(each)):
        with suppress(OSError, SegmentError), closing(SegmentFile(path, "totals")) as segment:
            if os.geteuid() in (0, segment.uid) and segment.is_alive():
                identity = segment.reader.identity()
                found.append(
                    LiveProcess(
                        segment=path,
                        instance_id=str(uuid.UUID(bytes=identity.instance_id)),
                        pid=identity.pid,
                        executable=exportable(identity.executable),
                        source=exportable(identity.source),
                        started_ns=identity.started_ns,
                    )
                )
    return sorted(found, key=lambda process: process.started_ns)


def choose(processes: Sequence[LiveProcess], wanted: str) -> LiveProcess:
    """`wanted` is a PID, or the start of an instance id. Raises ChoiceError unless one fits."""
    if wanted.isascii() and wanted.isdigit() and len(wanted) < SHORT_ID:
        what = f"PID {wanted}"
        fitting = [each for each in processes if each.pid == int(wanted)]
    else:
        what = f"an instance id that begins {wanted[:40]!r}"
        fitting = [each for each in processes if wanted and each.instance_id.startswith(wanted)]
    if not fitting:
        whose = " of yours" if os.geteuid() else ""
        raise ChoiceError(f"no traced process{whose} has {what}; see 'gputap status'")
    if len(fitting) > 1:
        listed = [f"{each.instance_id} ({each.executable})" for each in fitting[:_MOST_LISTED]]
        more = ["..."] if len(fitting) > _MOST_LISTED else []
        raise ChoiceError(
            f"{len(fitting)} traced processes have {what}; "
            f"name one by its instance id: {', '.join(listed + more)}"
        )
    return fitting[0]
