"""A device's memory, from the segment's structs to the event model's."""

from typing import Any

from telemetry.events import Memory, MemoryKind, Shortage
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c


def memory_of(device: Any, started_ns: int) -> dict[MemoryKind, Memory]:
    """`device` is a `gt_device_harvest`. Only the kinds that have been asked for are given."""
    shortage = device.shortage
    short_kind = shortage.kind if shortage.sequence else None
    return {
        kind: _memory(totals, _shortage(shortage, started_ns) if code == short_kind else None)
        for code, kind in words.MEMORY_KINDS.items()
        if any((totals := device.totals.memory[code]).allocations)
    }


def _memory(totals: Any, shortage: Shortage | None) -> Memory:
    counts = totals.allocations
    return Memory(
        live_bytes=totals.live_bytes,
        peak_bytes=max(totals.peak_bytes, totals.live_bytes),
        allocations=counts[c.GT_SUCCEEDED],
        frees=totals.frees,
        failures={
            error: counts[code] for code, error in words.ALLOCATION_ERRORS.items() if counts[code]
        },
        capacity_bytes=totals.capacity_bytes or None,
        shortage=shortage,
    )


def _shortage(shortage: Any, started_ns: int) -> Shortage:
    largest = zip(shortage.largest_bytes, shortage.largest_counts, strict=True)
    return Shortage(
        lifetime_ns=max(0, shortage.at_ns - started_ns),
        requested_bytes=shortage.requested_bytes,
        live_bytes=shortage.live_bytes,
        peak_bytes=max(shortage.peak_bytes, shortage.live_bytes),
        free_bytes=shortage.free_bytes or None,
        live_allocations=shortage.live_allocations,
        largest=tuple((size, count) for size, count in largest if size and count),
        kernels=shortage.kernels,
        granted_bytes=shortage.granted_bytes,
    )
