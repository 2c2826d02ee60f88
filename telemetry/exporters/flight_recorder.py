"""What each process did lately: its latest events, and how it stood meanwhile."""

from collections import deque
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from telemetry.events import Batch, HookState, Level, Process
from telemetry.findings import Finding
from telemetry.greediest import oldest_of_greediest
from telemetry.native_hook.tape import Tape

_MOMENTS = 60
_MOST_ENDED = 256
# Work that is younger than this is only passing through its queue.
_UNFINISHED_NS = 1_000_000_000
_LARGEST = 2**63 - 1


class Unfinished(Struct, frozen=True):
    device_id: str
    since_ns: int
    suspects: tuple[str, ...]


class Moment(Struct, frozen=True):
    """The part of a batch that a timeline shows. It holds until the next."""

    time_ns: int
    level: Level
    state: HookState
    has_untimed: bool
    lost: int
    memory: dict[str, dict[str, int]]  # Live bytes by device id, then by kind.
    findings: tuple[Finding, ...]


class History(Struct, frozen=True):
    process: Process
    moments: list[Moment]
    time_ns: int  # This and the next four are of its latest batch.
    ended: bool
    models: dict[str, str]  # By device id.
    unfinished: list[Unfinished]
    shared: list[str]  # The devices on which it has had a neighbour at work.
    tape: Tape


def moment_of(batch: Batch) -> Moment:
    return Moment(
        batch.time_ns,
        batch.level,
        batch.state,
        any(device.busy_estimated for device in batch.devices),
        min(sum(batch.lost.values()), _LARGEST),
        {
            device.id: {kind: memory.live_bytes for kind, memory in device.memory.items()}
            for device in batch.devices
        },
        tuple(replace(finding, evidence={}) for finding in batch.findings),
    )


def unfinished_in(batch: Batch) -> list[Unfinished]:
    # An ended process's ages are as of its end, which is a little before its last batch.
    end_ns = batch.until_ns if batch.ended else batch.time_ns
    return [
        Unfinished(device.id, max(0, end_ns - device.oldest_age_ns), device.oldest_suspects)
        for device in batch.devices
        if device.oldest_age_ns >= _UNFINISHED_NS or device.oldest_suspects
    ]


def _gist(moment: Moment) -> object:
    """Less what changes with time alone, as the sentence of a finding may."""
    findings = [(finding.key, finding.since_ns) for finding in moment.findings]
    return moment.level, moment.state, moment.has_untimed, moment.lost, moment.memory, findings


class FlightRecorder:
    """`tape_of` gives a process's latest records, for as long as there are any."""

    def __init__(self, tape_of: Callable[[str], Tape | None]) -> None:
        self._tape_of = tape_of
        self._latest: dict[str, Batch] = {}
        self._moments: dict[str, deque[Moment]] = {}
        self._ended: list[History] = []  # Without their tapes.

    def add(self, batch: Batch) -> None:
        instance_id, moment = batch.process.instance_id, moment_of(batch)
        moments = self._moments.setdefault(instance_id, deque(maxlen=_MOMENTS))
        if not moments or _gist(moments[-1]) != _gist(moment):
            moments.append(moment)
        elif moment.findings:
            moments[-1] = replace(moment, time_ns=moments[-1].time_ns)
        self._latest[instance_id] = replace(batch, events=[])
        if batch.ended:
            self._ended.append(self._untaped(self._latest.pop(instance_id)))
            del self._moments[instance_id]
        if len(self._ended) > _MOST_ENDED:
            held = {at: (each.process.tenant, 1) for at, each in enumerate(self._ended)}
            del self._ended[oldest_of_greediest(held)]

    def histories(self, wanted: Callable[[Process], bool]) -> list[History]:
        """Oldest first."""
        known = [*self._ended, *map(self._untaped, self._latest.values())]
        return [
            replace(history, tape=tape)
            for history in sorted(known, key=lambda history: history.process.started_ns)
            if wanted(history.process) and (tape := self._tape_of(history.process.instance_id))
        ]

    def _untaped(self, latest: Batch) -> History:
        return History(
            latest.process,
            list(self._moments[latest.process.instance_id]),
            latest.time_ns,
            latest.ended,
            {device.id: device.model for device in latest.devices},
            unfinished_in(latest),
            [device.id for device in latest.devices if device.sharing.time_ns],
            Tape(b"", {}, [], 0),
        )
