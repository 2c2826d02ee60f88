"""The summary's row for a GPU, from the stays of the processes that used it."""

from collections.abc import Iterable

from msgspec import Struct

from telemetry.events import NEGLIGIBLE, Batch, Device


class GpuRow(Struct, frozen=True):
    id: str
    model: str
    processes: int
    traced_s: float  # During which any of them was traced.
    busy_s: float | None
    busy_share: float | None
    busy_estimated: bool
    peak_bytes: int  # Device memory, in the process that took most.
    queues: int
    shared_s: float = 0  # With a neighbour at work, for the process that had most of that.
    set_aside: int = 0
    busy_upper_bound: bool = False


class Stay(Struct, frozen=True):
    """One process's time on one GPU."""

    began_ns: int
    traced_ns: int
    busy_ns: int | None
    busy_estimated: bool
    peak_bytes: int
    queues: int
    shared_ns: int
    set_aside: int
    uncertain_ns: int


def stay_of(batch: Batch, device: Device) -> Stay:
    memory = device.memory.get("device")
    return Stay(
        began_ns=batch.process.started_ns,
        traced_ns=batch.traced_ns,
        busy_ns=device.busy_ns,
        busy_estimated=device.busy_estimated,
        peak_bytes=memory.peak_bytes if memory else 0,
        queues=device.queues_created,
        shared_ns=device.sharing.time_ns,
        set_aside=device.sharing.set_aside,
        uncertain_ns=device.sharing.uncertain_ns,
    )


def _covered_ns(stays: Iterable[Stay]) -> int:
    covered_ns = reached_ns = 0
    for stay in sorted(stays, key=lambda stay: stay.began_ns):
        end_ns = stay.began_ns + stay.traced_ns
        covered_ns += max(0, end_ns - max(reached_ns, stay.began_ns))
        reached_ns = max(reached_ns, end_ns)
    return covered_ns


def gpu_row(gpu_id: str, model: str, stays: list[Stay]) -> GpuRow:
    traced_ns = _covered_ns(stays)
    known = [stay.busy_ns for stay in stays if stay.busy_ns is not None]
    busy_ns = min(sum(known), traced_ns) if known and traced_ns else None
    # Processes that ran side by side may have been busy at the same moments.
    working = [stay for stay in stays if stay.busy_ns]
    overlapped = _covered_ns(working) < sum(stay.traced_ns for stay in working)
    return GpuRow(
        id=gpu_id,
        model=model,
        processes=len(stays),
        traced_s=traced_ns / 1e9,
        busy_s=None if busy_ns is None else busy_ns / 1e9,
        busy_share=None if busy_ns is None else busy_ns / traced_ns,
        busy_estimated=overlapped
        or any(stay.busy_estimated or stay.busy_ns is None for stay in stays),
        peak_bytes=max(stay.peak_bytes for stay in stays),
        queues=sum(stay.queues for stay in stays),
        shared_s=max(stay.shared_ns for stay in stays) / 1e9,
        set_aside=sum(stay.set_aside for stay in stays),
        busy_upper_bound=sum(stay.uncertain_ns for stay in stays) > NEGLIGIBLE * sum(known),
    )
