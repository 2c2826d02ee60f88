"""What is worth a line in an operator's log. The events' names and attributes are public."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b

from msgspec import Struct

from telemetry.events import Batch, Process
from telemetry.exporters import visibility
from telemetry.exporters.finding_changes import Change, FindingChanges
from telemetry.findings import Severity, title_of

# A segment could change its state or its notes every second.
MAX_HOOK_NOTICES = 64

Attributes = dict[str, str | int | float | bool]

_STATES = {
    "tracing": "tracing again",
    "off": "not tracing, since the level is off",
    "untimed": "counting, but not timing",
    "no_kernels": "some or all kernels go unseen",
    "aside": "the hook stands aside",
}


class Notice(Struct, frozen=True):
    """Something that happened to a process."""

    process: Process
    time_ns: int
    event: str  # Its kind, such as "gputap.process.end".
    severity: Severity
    message: str  # One line, for people.
    attributes: Attributes = {}


@dataclass
class _Told:
    state: tuple[str, str] = ("tracing", "")
    notes: set[str] = field(default_factory=set)
    count: int = 0


class ProcessNotices:
    """Tells of each process's start and end, of what changes in its hook, and of its findings."""

    def __init__(self) -> None:
        self._told: dict[str, _Told] = {}
        self._findings = FindingChanges()

    def add(self, batch: Batch) -> Iterator[Notice]:
        instance_id = batch.process.instance_id
        if instance_id not in self._told:
            self._told[instance_id] = _Told()
            yield _start(batch)
        told = self._told[instance_id]
        for notice in _hook_news(batch, told):
            told.count += 1
            yield notice
        yield from (_finding(batch, change) for change in self._findings.add(batch))
        if batch.ended:
            del self._told[instance_id]
            yield _end(batch)


def _hook_news(batch: Batch, told: _Told) -> Iterator[Notice]:
    # A collector may come long after the end.
    time_ns = batch.until_ns if batch.ended else batch.time_ns
    status = visibility.status(batch)
    is_chosen = status in ("tracing", "off")
    state = status, "" if is_chosen else batch.reason
    if state != told.state and told.count < MAX_HOOK_NOTICES:
        told.state = state
        message = ": ".join(filter(None, (_STATES[status], state[1])))
        severity: Severity = "INFO" if is_chosen else "WARN"
        attributes: Attributes = {"gputap.hook.state": status}
        yield Notice(batch.process, time_ns, "gputap.hook.change", severity, message, attributes)
    for note in batch.notes:
        if note not in told.notes and told.count < MAX_HOOK_NOTICES:
            told.notes.add(note)
            yield Notice(batch.process, time_ns, "gputap.hook.note", "INFO", note)


def _finding(batch: Batch, change: Change) -> Notice:
    process, finding = batch.process, change.finding
    time_ns = batch.until_ns if batch.ended else batch.time_ns
    attributes: Attributes = {"gputap.finding.kind": finding.kind}
    if finding.device_id:
        attributes["hw.id"] = finding.device_id
    if not change.holds:
        message = f"The finding '{title_of(finding.kind)}' no longer holds."
        return Notice(process, time_ns, "gputap.finding.cleared", "INFO", message, attributes)
    attributes |= finding.evidence | {"gputap.finding.next_step": finding.next_step}
    if finding.details:
        attributes["gputap.finding.details"] = "\n".join(finding.details)
    event = "gputap.finding.raised"
    return Notice(process, time_ns, event, finding.severity, finding.sentence, attributes)


def _start(batch: Batch) -> Notice:
    process, event = batch.process, "gputap.process.start"
    message = f"{process.executable} (PID {process.pid}) began to use a GPU"
    return Notice(process, process.started_ns, event, "INFO", message, _uid(process, event))


def _end(batch: Batch) -> Notice:
    process, event, devices = batch.process, "gputap.process.end", batch.devices
    copies = [work for device in devices for work in device.copies.values()]
    kernels = sum(work.launches for device in devices for work in device.kernels.values())
    lost = sum(batch.lost.values())
    counts = {
        "gputap.kernel.launches": kernels,
        "gputap.graph.launches": sum(w.launches for d in devices for w in d.graphs.values()),
        "gputap.copy.operations": sum(work.launches for work in copies),
        "gputap.copy.io": sum(work.bytes for work in copies),
    }
    # A zero would pass "not traced" off as "idle".
    sees_all = visibility.sees_kernels(batch)
    attributes = _uid(process, event) | {key: n for key, n in counts.items() if n or sees_all}
    attributes |= {"gputap.events.lost": lost, "gputap.hook.state": visibility.status(batch)}
    work = f"kernels seen: {kernels:,}" if kernels or sees_all else "its kernels were not traced"
    message = f"{process.executable} (PID {process.pid}) ended; {work}; events lost: {lost:,}"
    return Notice(process, batch.until_ns, event, "INFO", message, attributes)


def _uid(process: Process, event: str) -> Attributes:
    """The next collector may tell of it again, and this marks the two as one."""
    digest = blake2b(f"{process.instance_id} {event}".encode(), digest_size=16)
    return {"log.record.uid": digest.hexdigest()}
