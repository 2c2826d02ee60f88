"""What the table of processes lists, and in what order."""

from typing import NamedTuple

from telemetry.cli.display.terminal import safe
from telemetry.cli.top.survey import Picture
from telemetry.events import Untraced
from telemetry.exporters.finding_rows import FindingRow
from telemetry.exporters.status.activity import GpuActivity, ProcessActivity
from telemetry.findings import worst_first

_ID_TAIL = 6


class Row(NamedTuple):
    """A process on one of its GPUs. One that has used none has a row too."""

    process: ProcessActivity
    gpu: GpuActivity | None

    @property
    def gpu_id(self) -> str:
        return self.gpu.status.id if self.gpu else ""

    @property
    def gpu_tail(self) -> str:
        return f"…{safe(self.gpu_id)[-_ID_TAIL:]}"

    @property
    def findings(self) -> list[FindingRow]:
        """The worst first."""
        return [row for row in self.process.status.findings if row.gpu in ("", self.gpu_id)]

    @property
    def memory_bytes(self) -> int | None:
        is_seen = self.process.status.state != "aside"
        return self.gpu.status.memory_bytes if self.gpu and is_seen else None


Entry = Row | Untraced


def entries_of(picture: Picture) -> list[Entry]:
    """By GPU, and then by memory, which unlike busy time leaves the rows in their places."""
    rows = [Row(each, gpu) for each in picture.processes for gpu in each.gpus]
    rows += (Row(each, None) for each in picture.processes if not each.gpus)
    rows.sort(key=lambda row: (not row.gpu, row.gpu_id, -(row.memory_bytes or 0)))
    return [*rows, *picture.untraced]


def key_of(entry: Entry) -> tuple[str, str]:
    """The same from one picture to the next."""
    if isinstance(entry, Untraced):
        return "", str(entry.pid)
    return entry.process.status.instance_id, entry.gpu_id


def name_of(entry: Entry) -> str:
    who = entry if isinstance(entry, Untraced) else entry.process.status
    where = f" on {entry.gpu_tail}" if isinstance(entry, Row) and entry.process.gpus[1:] else ""
    return f"{safe(who.executable)[:15]} (PID {who.pid}){where}"


def most_telling(entries: list[Entry]) -> Entry:
    """The one in the worst trouble; failing that, the largest of those at work."""

    def dullness(entry: Entry) -> tuple[int, bool, int]:
        if isinstance(entry, Untraced):
            return worst_first("INFO") + 1, True, 0
        severity = worst_first(entry.findings[0].severity if entry.findings else "INFO")
        return severity, not (entry.gpu and entry.gpu.work), -(entry.memory_bytes or 0)

    return min(entries, key=dullness)
