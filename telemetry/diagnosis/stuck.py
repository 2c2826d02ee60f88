"""A queue that has work in flight, and makes no progress."""

from collections.abc import Iterator
from dataclasses import dataclass

from telemetry.config import Settings
from telemetry.diagnosis.rule import Node
from telemetry.diagnosis.suspects import evidence_of, listed, subject
from telemetry.events import Batch, Device, Work
from telemetry.findings import Finding
from telemetry.flight import Standstill, Suspects
from telemetry.wording import duration, plural

# Among launches that are not timed, a queue moves unseen. It is given this many times as long as
# they usually take; and for those that have never been timed, a guess.
_SLACK, _UNKNOWN_LAUNCH_NS = 2, 250_000_000
_DEEPEST_QUEUE = 4096
_MOST_OTHERS = 3


@dataclass
class _Spell:
    """Of a device on which some queue stands still."""

    timed: int  # Its launches.
    moved_ns: int = 0  # When that last rose, if it has.
    since_ns: int = 0  # The finding's, while it holds.


class Stuck:
    """The hook measures a standstill, so a collector that was away is not misled by the gap."""

    def __init__(self, settings: Settings, node: Node) -> None:
        self._after_ns = settings.stuck_after_s * 1e9
        self._spells: dict[str, _Spell] = {}

    def examine(self, batch: Batch) -> Iterator[Finding]:
        earlier, self._spells = self._spells, {}
        flight = batch.flight
        # A stopped hook cannot tell whether the work has ended since.
        if not flight.standstills or batch.level == "off" or flight.silent_ns >= self._after_ns:
            return
        faulted = {fault.device_id for fault in flight.faults}
        overdue = self._overdue(batch)
        for device in batch.devices:
            still = [each for each in flight.standstills if each.device_id == device.id]
            if not still or device.id in faulted:
                continue
            timed = sum(
                work.timed for of in (device.kernels, device.graphs) for work in of.values()
            )
            spell = self._spells[device.id] = earlier.get(device.id) or _Spell(timed)
            if timed > spell.timed:
                spell.timed, spell.moved_ns = timed, batch.time_ns
            stuck = [each for each in still if each in overdue]
            if not stuck:
                spell.since_ns = 0
                continue
            stuck.sort(key=_likeliest_first)
            spell.since_ns = spell.since_ns or batch.time_ns - stuck[0].still_ns
            others_move = batch.time_ns - spell.moved_ns < self._after_ns / 2
            yield _finding(batch, spell.since_ns, stuck, others_move=others_move)

    def _overdue(self, batch: Batch) -> list[Standstill]:
        devices = {device.id: device for device in batch.devices}
        still = [
            each
            for each in batch.flight.standstills
            if each.device_id in devices and each.still_ns >= self._after_ns / 2
        ]
        overdue = [each for each in still if self._is_overdue(each, devices[each.device_id])]
        # One that cannot be placed may be waiting for another, which is still given time.
        return [each for each in overdue if each.suspects.complete or len(overdue) == len(still)]

    def _is_overdue(self, standstill: Standstill, device: Device) -> bool:
        spare_ns = standstill.still_ns - self._after_ns
        unseen = min(standstill.suspects.launches, _DEEPEST_QUEUE) - 1
        if spare_ns < 0 or unseen <= 0:
            return spare_ns >= 0
        return spare_ns >= _SLACK * unseen * _usual_ns(standstill.suspects, device)


def _usual_ns(suspects: Suspects, device: Device) -> float:
    """For the slowest of the suspects. Those that have no name are taken to be average."""
    works = {**device.kernels, **{f"graph {name}": work for name, work in device.graphs.items()}}
    named = [works[name] for name in suspects.names if name in works]
    if not suspects.complete:
        named.append(sum(works.values(), Work()))
    return max(map(_mean_ns, named), default=0)


def _mean_ns(work: Work) -> float:
    launches = work.timed + work.estimated
    return (work.time_ns or 0) / launches if launches else _UNKNOWN_LAUNCH_NS


def _likeliest_first(standstill: Standstill) -> tuple[bool, int, int]:
    """A queue that waits for a hung one fills up, and its hook cannot say where it stands."""
    return not standstill.suspects.complete, standstill.suspects.launches, standstill.queue


def _finding(batch: Batch, since_ns: int, stuck: list[Standstill], *, others_move: bool) -> Finding:
    worst, *others = stuck
    details = [
        f"Queue {each.queue} stands still too{_place(each)}." for each in others[:_MOST_OTHERS]
    ]
    if more := len(others[_MOST_OTHERS:]):
        details.append(f"The same goes for {plural(more, 'more queue')}.")
    if worst.suspects.launches > 1:
        details.append(
            f"It is at one of {worst.suspects.launches:,} launches whose ends went unseen."
        )
    if others_move:
        details.append("Other queues on this GPU move, so this kernel may be meant to stay.")
    return Finding(
        kind="stuck",
        severity="WARN" if others_move else "ERROR",
        device_id=worst.device_id,
        since_ns=since_ns,
        sentence=f"{subject(batch)} has work in flight on queue {worst.queue}, which has made no "
        f"progress for {duration(worst.still_ns / 1e9)}{_place(worst)}.",
        next_step=_next_step(batch, worst.suspects),
        evidence={
            "gputap.queue.id": worst.queue,
            "gputap.stuck.time": worst.still_ns / 1e9,
            **evidence_of(worst.suspects),
        },
        details=tuple(details),
    )


def _place(standstill: Standstill) -> str:
    return f", at {listed(standstill.suspects)}" if standstill.suspects.names else ""


def _next_step(batch: Batch, suspects: Suspects) -> str:
    if suspects.names and batch.collectives.issuperset(suspects.names):
        return "A collective waits for its peers: look for the rank that is not in it."
    if suspects.certain:
        return "Look at what it loops on or waits for. If it is only slow, raise stuck_after_s."
    stacks = "Look at the stacks of the process's threads"
    return (
        f"{stacks}, or run it at level full to name the launch."
        if batch.level == "light"
        else f"{stacks}."
    )
