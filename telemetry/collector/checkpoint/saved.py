"""The collector's own parts of a checkpoint. Every later release must open them.

So a field is never renamed, moved or given another meaning, and a new one comes last and has a
default. What the hook counts is read from the segment again, hardware counters included.
"""

from typing import Annotated

from msgspec import Meta, Struct

from telemetry.events import Exponential, Histogram, Sharing

PROCESS, OPS, NAMES = "process", "ops", "names"

_Count = Annotated[int, Meta(ge=0)]
_Small = Annotated[int, Meta(ge=-1024, le=1024)]


class SavedOp(Struct, frozen=True, gc=False, array_like=True):
    """The fields of a `gt_op_figures`, in its order."""

    launches: int = 0
    bytes: int = 0
    timed: int = 0
    timed_ns: int = 0
    forgone: int = 0  # Launches whose record was invalid, set aside, or lost with a collector.
    estimated: int = 0
    estimated_ns: int = 0
    mean_ns: float = 0
    untimed_before: int = 0
    awaited_before: int = 0


class SavedBusy(Struct, frozen=True, array_like=True):
    """See `BusyTime`."""

    total_ns: int = 0
    measured_ns: int = 0
    estimated_ns: int = 0
    traced_ns: int = 0
    free_ns: int = 0


class SavedHistogram(Struct, frozen=True, array_like=True):
    counts: Annotated[tuple[_Count, ...], Meta(min_length=16, max_length=16)]
    sum_ns: float
    # Scale, zeros, counts and sum.
    exponential: tuple[_Small, _Count, dict[_Small, _Count], float] | None

    @classmethod
    def of(cls, histogram: Histogram) -> "SavedHistogram":
        fine = histogram.exponential
        exponential = (fine.scale, fine.zeros, fine.counts, fine.sum_ns) if fine else None
        return cls(histogram.counts, histogram.sum_ns, exponential)

    def added_to(self, since: Histogram) -> Histogram:
        exponential = Exponential(*self.exponential) if self.exponential else None
        return Histogram(since.bounds_ns, self.counts, self.sum_ns, exponential) + since


class SavedDevice(Struct, frozen=True):
    busy: SavedBusy
    last_busy_ns: tuple[int, int]  # The latest unbroken stretch, from the process's start.
    kernel_duration: SavedHistogram
    queue_delay: SavedHistogram


class SavedSharing(Struct, frozen=True):
    time_ns: int
    set_aside: int
    uncertain_ns: int
    kernels: list[str]
    graphs: list[str]

    @classmethod
    def of(cls, sharing: Sharing) -> "SavedSharing":
        names = sorted(sharing.kernels), sorted(sharing.graphs)
        return cls(sharing.time_ns, sharing.set_aside, sharing.uncertain_ns, *names)

    def added_to(self, since: Sharing) -> Sharing:
        return Sharing(
            self.time_ns + since.time_ns,
            self.set_aside + since.set_aside,
            self.uncertain_ns + since.uncertain_ns,
            since.kernels.union(self.kernels),
            since.graphs.union(self.graphs),
        )


class SavedProcess(Struct, frozen=True):
    instance_id: str
    started_ns: int  # Unix.
    resource: dict[str, str | int]
    lineage: int  # See `gt_reader_lineage`.
    taken: int  # Records read from the ring, in all its lanes.
    anew_ns: int = 0  # See `Batch`.
    has_past: bool = False  # Until its first reading: records were taken, and are in no checkpoint.
    ended: bool = False
    lifetime_ns: int = 0
    traced_ns: int = 0
    events: int = 0
    lost: dict[str, int] = {}
    unplaced: int = 0  # See `LostRecords`.
    devices: list[SavedDevice] = []  # In the segment's order.
    sharing: dict[str, SavedSharing] = {}  # By the device's id.


class Saved(Struct, frozen=True):
    """The three parts. Ops and names are by the op's number."""

    process: SavedProcess
    ops: dict[int, SavedOp] = {}
    # Another release may spell a name otherwise, and its history would then be counted again.
    names: dict[int, str] = {}
