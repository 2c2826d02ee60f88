"""A rank that has not joined the collective in which the others stand."""

from telemetry.diagnosis.peers import Peer
from telemetry.diagnosis.slow_rank import CHECKPOINT_BYTES
from telemetry.findings import Finding
from telemetry.wording import duration, plural

_PATIENCE_WITH_A_CHECKPOINT = 10
# A rank with fewer of another's collectives than this has another role.
_SAME_ROLE = 0.9

_NEXT_STEPS = {
    "silent": "Look at its stack, with py-spy dump for one: its host is blocked, or has stopped.",
    "behind": "Look for a loop, a branch or a kernel in which it alone has stayed.",
    "died": "Read the end of its log. The others will wait until their timeout, so end the job.",
}


def absent_rank(
    peer: Peer, others: list[Peer], patience_ns: float, holding: Finding | None
) -> Finding | None:
    """About `peer`; or, if it is the first of those that wait, about a rank that has ended."""
    victims = [each for each in (peer, *others) if _is_waiting(each, patience_ns)]
    if not victims:
        # A launcher ends the ranks one by one, which is no recovery.
        return holding if others and all(each.batch.ended for each in others) else None
    since_ns = holding.since_ns if holding else peer.batch.time_ns - _waited_ns(victims)
    if peer not in victims:
        return _if_absent(peer, victims, patience_ns, since_ns)
    started_ns = peer.batch.process.started_ns
    dead = [each for each in others if each.batch.ended and each.batch.time_ns > started_ns]
    dead = [each for each in dead if each.has_settled and _held_up_by(each, victims)]
    if not dead or peer.rank != min(each.rank for each in victims):
        return None
    first = min(dead, key=lambda each: each.batch.time_ns)
    ago = duration(max(0, peer.batch.time_ns - first.batch.time_ns) / 1e9)
    state = f"has died: its process (PID {first.batch.process.pid}) ended {ago} ago"
    return _finding(peer, first, "died", state, victims, since_ns)


def _is_waiting(peer: Peer, patience_ns: float) -> bool:
    return not peer.batch.ended and peer.has_counted_all and peer.waiting_ns >= patience_ns


def _waited_ns(victims: list[Peer]) -> int:
    return min(each.waiting_ns for each in victims)


def _held_up_by(peer: Peer, victims: list[Peer]) -> list[Peer]:
    return [each for each in victims if _SAME_ROLE * each.collectives <= peer.collectives + 1]


def _if_absent(
    peer: Peer, victims: list[Peer], patience_ns: float, since_ns: int
) -> Finding | None:
    if peer.downloaded_since >= CHECKPOINT_BYTES:
        patience_ns *= _PATIENCE_WITH_A_CHECKPOINT
    if not (peer.has_settled and peer.has_counted_all) or peer.absent_ns < patience_ns:
        return None
    if peer.waiting_ns or not (victims := _held_up_by(peer, victims)):
        return None
    # A host queues work ahead, so one whose GPU is held up may have launched as many as any.
    if names := [name for each in peer.batch.flight.standstills for name in each.suspects.names]:
        where = names[0] if len(names) == 1 else "a kernel that is no collective"
        return _finding(peer, peer, "behind", f"is behind: it stands at {where}", victims, since_ns)
    if not (victims := [each for each in victims if each.collectives > peer.collectives]):
        return None
    theirs = min(each.collectives for each in victims)
    counts = f"{plural(peer.collectives, 'collective')} to the others' {theirs:,}"
    if 2 * peer.device.quiet_ns >= peer.absent_ns:
        quiet = duration(peer.device.quiet_ns / 1e9)
        state = f"is silent: it has launched nothing for {quiet}, after {counts}"
        return _finding(peer, peer, "silent", state, victims, since_ns)
    state = f"is behind: it goes on working, but has launched {counts}"
    return _finding(peer, peer, "behind", state, victims, since_ns)


def _finding(
    bearer: Peer, culprit: Peer, cause: str, state: str, victims: list[Peer], since_ns: int
) -> Finding:
    have = "has" if len(victims) == 1 else "have"
    return Finding(
        kind="straggler",
        severity="ERROR",
        device_id=bearer.device.id,
        since_ns=since_ns,
        sentence=f"Rank {culprit.rank} {state}, and {plural(len(victims), 'rank')} here {have} "
        f"waited for {duration(_waited_ns(victims) / 1e9)}.",
        next_step=_NEXT_STEPS[cause],
        evidence={
            "gputap.straggler.rank": culprit.rank,
            "gputap.straggler.cause": cause,
            "gputap.straggler.waiting": len(victims),
            "gputap.collective.launches": culprit.collectives,
        },
    )
