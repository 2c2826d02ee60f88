"""A spell of a GPU's time, in four parts that add up to it."""

from msgspec import Struct

from telemetry.pace.tally import Tally

# The last few launches of a spell have no time yet.
_NEARLY_ALL = 0.95


class Split(Struct, frozen=True):
    """A moment belongs to the first part that was running. None counts as 0 in the sum."""

    total_s: float
    compute_s: float
    collectives_s: float | None  # None if there were some, and none has a time.
    copies_s: float | None  # Likewise. With fills.
    idle_s: float
    overlap_s: float  # More time of collectives, which ran beside other kernels.
    untimed_copies: int  # Their time is in `idle_s`.
    collectives_in_graphs: int  # Their time is in `compute_s`.


def split_of(spell: Tally) -> Split:
    """Busy time is a union, but only sums are known of its parts. Copies are no part of it, so
    whether they ran beside kernels is unknown, and they are taken not to have where there is room.
    """
    busy_ns = min(spell.busy_ns, spell.traced_ns)
    collective_ns = min(spell.collective_ns, max(0, busy_ns - spell.compute_ns))
    copy_ns = min(spell.copy_ns, spell.traced_ns - busy_ns)
    all_have_time = spell.copies_with_time >= _NEARLY_ALL * spell.copies
    return Split(
        total_s=spell.traced_ns / 1e9,
        compute_s=(busy_ns - collective_ns) / 1e9,
        collectives_s=None
        if spell.collectives and not spell.collective_ns
        else collective_ns / 1e9,
        copies_s=None if spell.copies and not spell.copy_ns else copy_ns / 1e9,
        idle_s=(spell.traced_ns - busy_ns - copy_ns) / 1e9,
        overlap_s=(min(spell.collective_ns, busy_ns) - collective_ns) / 1e9,
        untimed_copies=0 if all_have_time else spell.copies - spell.copies_with_time,
        collectives_in_graphs=spell.hidden_collectives,
    )
