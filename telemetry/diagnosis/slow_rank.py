"""A rank that keeps up, but only because the others wait for it at every step."""

from statistics import median

from telemetry.diagnosis.peers import Peer
from telemetry.events import Device
from telemetry.findings import Finding
from telemetry.pace.tally import Tally
from telemetry.wording import percent, plural

CHECKPOINT_BYTES = 64 << 20  # A rank that copies this much more to the host is saving its state.

_GAP = 0.2  # Of the time. The others must spend this much more in collectives.
_FEWEST_SAMPLES = 3  # In each part of the window.
_SAME_MIX, _SAME_PACE, _FOREIGN_TIME = 0.9, 0.75, 0.05


def slow_rank(peer: Peer, others: list[Peer]) -> Finding | None:
    if not _is_measured(peer):
        return None
    ours = peer.window.whole
    at_most = max(part.share(part.collective_ns) for part in peer.window.parts)
    alike = [each for each in others if _is_measured(each) and _has_the_pace(each, ours)]
    waiting = [
        each
        for each in alike
        if all(part.share(part.collective_ns) >= at_most + _GAP for part in each.window.parts)
        and ours.downloaded_bytes < 2 * each.window.whole.downloaded_bytes + CHECKPOINT_BYTES
        and _runs_the_same(peer.device, each.device)
    ]
    if not waiting or 2 * len(waiting) < len(alike):
        return None
    return _finding(peer, [each.window.whole for each in waiting])


def _is_measured(peer: Peer) -> bool:
    return peer.window.is_full and all(
        part.timed_collectives >= _FEWEST_SAMPLES and 2 * part.hidden_collectives < part.collectives
        for part in peer.window.parts
    )


def _has_the_pace(peer: Peer, ours: Tally) -> bool:
    """Ranks of one role launch as many collectives, and as many kernels for each."""
    theirs = peer.window.whole
    pace = sorted(spell.rate(spell.collectives) for spell in (ours, theirs))
    mix = sorted(spell.kernels / spell.collectives for spell in (ours, theirs))
    return pace[0] >= _SAME_PACE * pace[1] and mix[0] >= _SAME_MIX * mix[1]


def _runs_the_same(first: Device, second: Device) -> bool:
    """The first and last stages of a pipeline have kernels of their own."""
    for ours, theirs in ((first.kernels, second.kernels), (second.kernels, first.kernels)):
        foreign_ns = sum(work.time_ns or 0 for name, work in ours.items() if name not in theirs)
        if foreign_ns > _FOREIGN_TIME * sum(work.time_ns or 0 for work in ours.values()):
            return False
    return True


def _finding(peer: Peer, waiting: list[Tally]) -> Finding:
    ours = peer.window.whole
    our_wait, our_work = ours.share(ours.collective_ns), ours.share(ours.compute_ns)
    their_wait = median(spell.share(spell.collective_ns) for spell in waiting)
    their_work = median(spell.share(spell.compute_ns) for spell in waiting)
    if our_work - their_work >= (their_wait - our_wait) / 2:
        why = f"it computes for {percent(our_work)} to their {percent(their_work)}"
        next_step = (
            "See whether its GPU is throttled or shared, and whether its batches are larger."
        )
    else:
        why = f"its GPU is idle for {percent(1 - ours.share(ours.busy_ns))}"
        next_step = "Look at its host: its loading of data, its CPU cores, and what it alone does."
    return Finding(
        kind="straggler",
        severity="WARN",
        device_id=peer.device.id,
        since_ns=peer.batch.time_ns - ours.traced_ns,
        sentence=f"Rank {peer.rank} is slow: it spends {percent(our_wait)} of the time in "
        f"collectives, against {percent(their_wait)} for {plural(len(waiting), 'other rank')} "
        f"here, and {why}.",
        next_step=next_step,
        evidence={
            "gputap.straggler.rank": peer.rank,
            "gputap.straggler.cause": "slow",
            "gputap.straggler.waiting": len(waiting),
            "gputap.straggler.gap": their_wait - our_wait,
        },
    )
