"""What a run came to, in one sentence, and what to do next."""

from typing import Literal

from msgspec import Struct

from telemetry.findings import FindingKind
from telemetry.pace.account import Worker, phases_of
from telemetry.pace.causes import cause_of, is_shared
from telemetry.pace.split import split_of
from telemetry.pace.tally import WELL_FED, Tally
from telemetry.wording import duration, percent

# Public, as the summary's `verdict.kind`.
VerdictKind = Literal[
    FindingKind, "gpu_bound", "collective_bound", "copy_bound", "host_bound", "too_short", "unknown"
]

_ENOUGH_NS = 1_900_000_000  # Two batches.
_LARGE_PART = 0.3


class Verdict(Struct, frozen=True):
    kind: VerdictKind
    sentence: str
    next_step: str


def verdict_on(workers: list[Worker]) -> Verdict:
    """On their steady state."""
    if not workers:
        return Verdict(
            "unknown",
            "No kernel was seen, so there is no pace to judge.",
            "If some ran, see what the notes say of the level and the hooks.",
        )
    if not all(worker.timed for worker in workers):
        return Verdict(
            "unknown",
            "Not all kernels could be timed, so it is not known whether the GPU was waiting.",
            "See what the notes say of the level and the hooks.",
        )
    if all(worker.phases.steady.traced_ns < _ENOUGH_NS for worker in workers):
        return Verdict(
            "too_short",
            "The work ended too soon after start-up to tell whether the GPU was waiting.",
            "Let it work for five seconds or more.",
        )
    startup, steady, ending = phases_of(workers)
    verdict = _on_steady_state(steady)
    if verdict.kind == "host_bound" and (on_stops := _on_stops(workers)):
        return on_stops
    for which, spell in (("first", startup), ("last", ending)):
        if spell.traced_ns > steady.traced_ns:
            # Compiling, loading and waiting for work all look the same from here.
            took = duration(spell.traced_ns / len(workers) / 1e9)
            is_idle = 2 * spell.active_ns < spell.traced_ns
            what = ", when it was mostly given nothing to do" if is_idle else ""
            sentence = f"{verdict.sentence} That leaves out the {which} {took}{what}."
            return Verdict(verdict.kind, sentence, verdict.next_step)
    return verdict


def _on_stops(workers: list[Worker]) -> Verdict | None:
    """A host that is not running feeds no GPU, and a profile of it would show nothing."""
    stopped_ns = sum(worker.stopped_ns for worker in workers)
    if 2 * stopped_ns <= sum(worker.whole.traced_ns - worker.whole.busy_ns for worker in workers):
        return None
    longest = duration(max(worker.stopped_ns for worker in workers) / 1e9)
    return Verdict(
        "stopped",
        f"Most of the GPU's idle time came while a process was stopped, for {longest} or more.",
        "Unless that was meant, look for a stop signal, a debugger, or a paused container.",
    )


def _on_steady_state(steady: Tally) -> Verdict:
    if is_shared(steady):
        return Verdict(
            "unknown",
            f"The GPU was shared for {percent(steady.share(steady.shared_ns))} of the time, so "
            "waiting for the host cannot be told from waiting for a turn.",
            "Run one process on each GPU to find out.",
        )
    if cause := cause_of(steady):
        return Verdict(cause.kind, cause.sentence, cause.next_step)
    split = split_of(steady)
    compute, collectives, copies, idle = (
        (part_s or 0) / split.total_s
        for part_s in (split.compute_s, split.collectives_s, split.copies_s, split.idle_s)
    )
    if collectives >= max(_LARGE_PART, idle):
        return Verdict(
            "collective_bound",
            f"The GPU spends {percent(collectives)} of the time in collectives, and "
            f"{percent(compute)} computing.",
            "If one rank spends less in them, the others wait for it. If not, overlap them with "
            "compute, or check the network.",
        )
    if compute + collectives >= WELL_FED:
        hidden = ", with the collectives in its graphs" if split.collectives_in_graphs else ""
        return Verdict(
            "gpu_bound",
            f"The GPU is well fed: busy {percent(compute + collectives)} of the time{hidden}.",
            "Nothing needs mending. To go faster, begin with the kernels or graphs that take the "
            "most time.",
        )
    if copies >= idle:
        return Verdict(
            "copy_bound",
            f"The GPU is busy {percent(compute + collectives)} of the time, and copies take up to "
            f"{percent(copies)}.",
            "Copy less, or copy on a stream of its own while the last batch is computed.",
        )
    return _on_idleness(steady, compute + collectives, split.untimed_copies)


def _on_idleness(steady: Tally, busy: float, untimed_copies: int) -> Verdict:
    stalled = steady.share(max(0, steady.wait_ns - steady.busy_ns - steady.copy_ns))
    if untimed_copies and stalled >= _LARGE_PART:
        return Verdict(
            "copy_bound",
            f"The GPU is busy {percent(busy)} of the time, and the host waits for it another "
            f"{percent(stalled)}, most likely for copies that were not timed.",
            "Time them with --level full. Copy less, from pinned memory, and without blocking.",
        )
    return Verdict(
        "host_bound",
        f"The GPU is busy {percent(busy)} of the time, and for the rest has been given nothing to "
        "do; no launches, waits or copies explain that.",
        "Unless it waits for requests, profile the host, with py-spy for one. The loading of data "
        "is the usual cause.",
    )
