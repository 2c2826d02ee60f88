"""Why a GPU stood idle in a spell, where the host's calls show it."""

from msgspec import Struct

from telemetry.findings import Evidence, FindingKind
from telemetry.pace.tally import WELL_FED, Tally
from telemetry.wording import duration, percent, size

_COSTLY = 0.15  # Of the time.
# Calls a second. A framework spends 10 to 40 µs on each, so this many leave a host little else.
_FLAT_OUT = 10_000
_FREQUENT = 500
_QUEUED_AHEAD = 100  # Launches for each wait. A host that makes as many is held up by those.
_SHORT_KERNEL_NS = 25_000
# Bytes a nanosecond, between which lies any pageable copy over PCIe.
_SLOWEST_COPY, _FASTEST_COPY = 0.5, 25


class Cause(Struct, frozen=True):
    kind: FindingKind
    sentence: str
    next_step: str
    evidence: Evidence


def is_shared(spell: Tally) -> bool:
    """If so, what looks like idleness may be a neighbour's turn."""
    return spell.share(spell.shared_ns) >= _COSTLY


def cause_of(spell: Tally) -> Cause | None:
    """The most particular one, since many copies are many waits and launches too."""
    if not spell.launches or is_shared(spell):
        return None
    if cause := _pageable_copies(spell):
        return cause
    if spell.share(spell.busy_ns) >= WELL_FED or _comes_in_bursts(spell):
        return None
    return _tiny_copies(spell) or _blocking_waits(spell) or _launch_bound(spell)


def _comes_in_bursts(spell: Tally) -> bool:
    """A host that feeds the GPU well when there is work, as a server's does, is not the limit.

    A burst's first and last intervals are only partly at work.
    """
    return 3 * spell.fed_ns >= spell.active_ns > 0


def _cause(kind: FindingKind, spell: Tally, why: str, next_step: str, evidence: Evidence) -> Cause:
    busy = spell.share(spell.busy_ns)
    sentence = f"The GPU is busy {percent(busy)} of the time: {why}."
    return Cause(kind, sentence, next_step, {"gputap.busy.share": busy, **evidence})


def _about(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,.0f}"


def _stalled_ns(spell: Tally) -> int:
    """The host's waits that no kernel can account for."""
    return spell.wait_ns - spell.busy_ns


def _pageable_copies(spell: Tally) -> Cause | None:
    """Such a copy also waits for the kernels before it, which is no cost of its own."""
    moved = spell.pageable_bytes
    cost_ns = min(
        max(_stalled_ns(spell), moved / _FASTEST_COPY),
        moved / _SLOWEST_COPY,
        spell.wait_ns,
        spell.traced_ns - spell.busy_ns,
    )
    cost = spell.share(cost_ns)
    if cost < _COSTLY or 2 * moved < spell.uploaded_bytes + spell.downloaded_bytes:
        return None
    return _cause(
        "pageable_copies",
        spell,
        f"the host spends about {percent(cost)} of its time copying "
        f"{size(round(spell.rate(moved)))} a second to or from pageable memory",
        "Copy from pinned memory, without blocking. In PyTorch, that is pin_memory=True and "
        "non_blocking=True.",
        {"gputap.copy.rate": spell.rate(spell.pageable), "gputap.sync.share": cost},
    )


def _tiny_copies(spell: Tally) -> Cause | None:
    # Reading a number back and waiting for it is a matter of the wait.
    count = spell.tiny - min(spell.downloads, spell.waits)
    rate = spell.rate(count)
    holds_up = rate >= _FREQUENT and spell.share(_stalled_ns(spell)) >= _COSTLY
    if 2 * count < max(spell.launches, spell.copies) or not (holds_up or rate >= _FLAT_OUT):
        return None
    return _cause(
        "tiny_copies",
        spell,
        f"the host makes {_about(spell.rate(spell.tiny))} copies a second, of "
        f"{size(spell.tiny_bytes // spell.tiny)} on average",
        "Gather the pieces on the host and copy them at once, or keep them on the GPU.",
        {"gputap.copy.rate": spell.rate(spell.tiny)},
    )


def _blocking_waits(spell: Tally) -> Cause | None:
    rate, share = spell.rate(spell.waits), spell.share(spell.wait_ns)
    is_frequent = rate >= (_FREQUENT if share >= _COSTLY else _FLAT_OUT)
    if not is_frequent or spell.launches >= _QUEUED_AHEAD * spell.waits:
        return None
    return _cause(
        "blocking_waits",
        spell,
        f"the host stops to wait for it {_about(rate)} times a second, and so cannot queue work "
        "ahead",
        "Keep results on the GPU and read them once in many steps. In PyTorch, look for .item(), "
        ".cpu() and conditions on tensors, which torch.cuda.set_sync_debug_mode(1) points out.",
        {"gputap.sync.rate": rate, "gputap.sync.share": share},
    )


def _launch_bound(spell: Tally) -> Cause | None:
    rate, mean_ns = spell.rate(spell.launches), spell.busy_ns / spell.launches
    if rate < _FLAT_OUT or mean_ns > _SHORT_KERNEL_NS:
        return None
    return _cause(
        "launch_bound",
        spell,
        f"the host launches {_about(rate)} kernels a second, and each is over in about "
        f"{duration(mean_ns / 1e9)}",
        "Launch fewer, larger kernels: replay the step as a graph, fuse it (torch.compile), or use "
        "larger batches.",
        {"gputap.launch.rate": rate},
    )
