"""What the collector hands to everything downstream. No vendor appears here.

Instants are Unix nanoseconds. Totals are cumulative since the process first used a GPU and never
go down, so a batch supersedes the totals of those before it. A time of None was not measured,
which is different from zero. Strings are valid, printable Unicode, but are the workload's own.
"""

from typing import Literal

from msgspec import Struct

from telemetry.findings import Finding, FindingKey
from telemetry.flight import Flight

FORMAT_VERSION = 1

# Between a process's batches. The second may be, while it is dormant and nothing changes.
BATCH_INTERVAL_S, DORMANT_INTERVAL_S = 1.0, 5.0
# A batch may come this much early, and must still count as the one that was due.
BATCH_SLACK_S = 0.25
_DORMANT_AFTER_NS = 10_000_000_000

# Stands for kernels or graphs that have no name, or no series of their own.
OTHER = "_OTHER"
# Stand for copies and fills among the names of kernels. No kernel's own name is two plain words.
A_COPY, A_FILL = "memory copy", "memory fill"
# A time is an upper bound once more than this share of it is uncertain. See `Sharing`.
NEGLIGIBLE = 0.02

Level = Literal["off", "light", "full"]
HookState = Literal["tracing", "untimed", "no_kernels", "aside"]
Direction = Literal[
    "host_to_device", "device_to_host", "device_to_device", "peer_to_peer", "host_to_host"
]
MemoryKind = Literal["device", "pinned", "managed"]
AllocationError = Literal["out_of_memory", "_OTHER"]
WorkKind = Literal["kernel", "graph", "copy", "fill"]
MemoryAction = Literal["alloc", "free", "access", "map", "unmap"]

# The work that makes a GPU busy.
COMPUTE: tuple[WorkKind, ...] = ("kernel", "graph")


class Parent(Struct, frozen=True, gc=False, array_like=True):
    """One of the application's own spans, which was sampled."""

    trace_id: bytes
    span_id: bytes
    launches: int = 0  # Under it so far, of those that could have been timed.
    partial: bool = False  # Not all of those have become its children.


class Process(Struct, frozen=True):
    instance_id: str
    source: str  # Which hook reports it.
    pid: int  # As the process sees it.
    uid: int
    executable: str
    started_ns: int
    resource: dict[str, str | int]  # Its OpenTelemetry resource attributes, complete.
    started_under: Parent | None = None  # The span that its TRACEPARENT names.
    tenant: str = ""  # The pod or user whose share of the collector's budgets it draws on.


def owner_of(process: Process) -> tuple[int, str]:
    """Processes of one owner may be told of each other. Different teams' pods often run as root."""
    return process.uid, str(process.resource.get("k8s.namespace.name", ""))


class Work(Struct, frozen=True, gc=False):
    """Totals for one kernel name, graph or copy direction, or for fills."""

    launches: int = 0
    bytes: int = 0
    timed: int = 0  # Launches whose time was measured.
    estimated: int = 0  # Launches whose time was inferred from those.
    in_graphs: int = 0  # Launches that ran inside a graph, whose time takes in theirs.
    time_ns: int | None = None
    timed_in_graphs: int = 0  # Only these of `in_graphs` are in `timed` and `time_ns` too.

    def __add__(self, other: "Work") -> "Work":
        untimed = self.time_ns is None and other.time_ns is None
        return Work(
            self.launches + other.launches,
            self.bytes + other.bytes,
            self.timed + other.timed,
            self.estimated + other.estimated,
            self.in_graphs + other.in_graphs,
            None if untimed else (self.time_ns or 0) + (other.time_ns or 0),
            self.timed_in_graphs + other.timed_in_graphs,
        )


class Counter(Struct, frozen=True, gc=False):
    """A hardware counter's sum over the launches for which it was read."""

    samples: int = 0
    total: int = 0

    def __add__(self, other: "Counter") -> "Counter":
        return Counter(self.samples + other.samples, self.total + other.total)


class Exponential(Struct, frozen=True):
    """Weighted counts in OpenTelemetry's base-2 buckets, which are of seconds."""

    scale: int
    zeros: int
    counts: dict[int, int]  # By index; an empty bucket is absent.
    sum_ns: float

    def __add__(self, other: "Exponential") -> "Exponential":
        indexes = self.counts.keys() | other.counts.keys()
        counts = {i: self.counts.get(i, 0) + other.counts.get(i, 0) for i in indexes}
        return Exponential(self.scale, self.zeros + other.zeros, counts, self.sum_ns + other.sum_ns)


class Histogram(Struct, frozen=True):
    """Weighted counts: bucket i holds values up to and including `bounds_ns[i]`."""

    bounds_ns: tuple[int, ...]
    counts: tuple[int, ...]  # One more than the bounds.
    sum_ns: float
    exponential: Exponential | None = None  # The same samples, for as long as it was asked for.

    def __add__(self, other: "Histogram") -> "Histogram":
        counts = tuple(a + b for a, b in zip(self.counts, other.counts, strict=True))
        ours, theirs = self.exponential, other.exponential
        exponential = ours + theirs if ours and theirs else ours or theirs
        return Histogram(self.bounds_ns, counts, self.sum_ns + other.sum_ns, exponential)


class Shortage(Struct, frozen=True):
    """The moment at which a request for memory failed for want of it."""

    lifetime_ns: int  # The process's, until then.
    requested_bytes: int
    live_bytes: int
    peak_bytes: int
    free_bytes: int | None  # On the whole GPU, by the driver's word.
    live_allocations: int  # This and the next are empty if the hook had no time to look.
    largest: tuple[tuple[int, int], ...]  # Sizes of live allocations, and how many of each.
    kernels: int  # Launched on the GPU until then; for pinned memory, on any.
    granted_bytes: int  # The largest allocation since.


class Memory(Struct, frozen=True):
    live_bytes: int
    peak_bytes: int
    allocations: int  # Those that succeeded.
    frees: int
    failures: dict[AllocationError, int]
    capacity_bytes: int | None = None  # The whole GPU's.
    shortage: Shortage | None = None  # The latest, of a device's kinds together.


class Sharing(Struct, frozen=True):
    """What came of other processes working on the same GPU."""

    time_ns: int = 0  # Of the intervals in which both this process and another did.
    set_aside: int = 0  # Samples that held a neighbour's time slice, and count as not timed.
    uncertain_ns: int = 0  # The part of busy time from launches that may have held one.
    kernels: frozenset[str] = frozenset()  # These two: those whose time is an upper bound.
    graphs: frozenset[str] = frozenset()


class HostCopies(Struct, frozen=True, gc=False):
    """Those of the copies between the host and a GPU, outside graphs, that are slow by nature."""

    pageable: int = 0
    pageable_bytes: int = 0
    tiny: int = 0  # Of under 64 KiB. A copy may be both.
    tiny_bytes: int = 0


class Device(Struct, frozen=True):
    """One process's totals on one GPU; or, with an empty `id`, those that belong to no GPU."""

    id: str
    model: str
    kernels: dict[str, Work]  # By demangled name, of 2,048 bytes at most.
    graphs: dict[str, Work]
    copies: dict[Direction, Work]
    memory: dict[MemoryKind, Memory]
    busy_ns: int | None  # Time with a kernel or graph running; overlaps count once.
    busy_estimated: bool
    graph_nodes_inexact: bool  # Some graph ran nodes that `kernels` and `copies` leave out.
    kernel_duration: Histogram
    queue_delay: Histogram
    queues_created: int
    queues_active: int
    # Of the oldest launch known to be unfinished; 0 if there is none. Once the process has ended:
    # as of its end if there are suspects, and otherwise 0.
    oldest_age_ns: int
    wait_ns: int | None  # Time that the host spent waiting for this device.
    fills: Work = Work()
    bytes_inexact: bool = False  # Some copies or fills are of unknown size.
    counters: dict[str, dict[str, Counter]] = {}  # By the kernel's name, then the counter's.
    # While its queue stands still, what the oldest unfinished launch may be: names of kernels,
    # "graph ID", A_COPY or A_FILL.
    oldest_suspects: tuple[str, ...] = ()
    oldest_suspects_complete: bool = False  # It is none but these.
    sharing: Sharing = Sharing()
    waits: int = 0  # The calls that `wait_ns` is from.
    host_copies: HostCopies = HostCopies()
    quiet_ns: int = 0  # Traced time since the batch that showed its last launch of any kind.

    @property
    def oldest_is_certain(self) -> bool:
        return self.oldest_suspects_complete and len(self.oldest_suspects) == 1


class Launch(Struct, frozen=True, gc=False, array_like=True, tag="launch"):
    """A timed kernel, graph launch, copy or fill."""

    kind: WorkKind
    name: str  # The kernel's name, the graph's id, the copy's direction, or "fill".
    device_id: str
    queue: int  # 0 if it has none.
    dispatch_ns: int  # 0 if unknown.
    begin_ns: int
    end_ns: int
    complete_ns: int
    weight: int
    size: int  # A copy's or fill's bytes (0 if unknown), or a kernel's blocks.
    block_size: int
    upper_bound: bool = False  # Its GPU was shared, and it may hold a neighbour's time.
    parent: Parent | None = None  # The span that it was launched under.


class MemoryCall(Struct, frozen=True, gc=False, array_like=True, tag="memory"):
    action: MemoryAction
    device_id: str
    begin_ns: int
    end_ns: int
    kind: MemoryKind
    bytes: int  # For an access, map or unmap, 0 if unknown.
    properties: tuple[str, ...]  # Such as "fine_grained".
    error: AllocationError | None


class QueueCall(Struct, frozen=True, gc=False, array_like=True, tag="queue"):
    action: Literal["create", "destroy"]
    device_id: str
    begin_ns: int
    end_ns: int
    queue: int


Event = Launch | MemoryCall | QueueCall


class Batch(Struct, frozen=True):
    """One process's totals as of `time_ns`, and its events since the batch before."""

    process: Process
    time_ns: int
    ended: bool  # If so, this is its last batch.
    level: Level
    state: HookState
    reason: str  # Why the state is not "tracing".
    lifetime_ns: int  # Since its first use of a GPU.
    traced_ns: int  # The part of that spent at a level other than "off".
    devices: list[Device]  # Only those that it has used.
    lost: dict[str, int]  # By cause; a cause that never arose is absent.
    # With `spans: summary`, the slowest launches of each kind, those with a parent, and some
    # failed memory calls. With `spans: all`, every event.
    events: list[Event]
    version: int = FORMAT_VERSION
    notes: tuple[str, ...] = ()  # What the hook has to tell that does not lessen what it sees.
    collectives: frozenset[str] = frozenset()  # Those of its kernels that move data between GPUs.
    events_before: int = 0  # In all earlier batches, those of earlier collectors too.
    # If an earlier collector's checkpoint was lost: the instant from which times, histograms,
    # sharing and events count. What the hook counts, losses included, is whole all the same.
    anew_ns: int = 0
    findings: tuple[Finding, ...] = ()  # Those that hold now, the worst first.
    cleared: tuple[FindingKey, ...] = ()  # All that held once, and do not now.
    flight: Flight = Flight()
    stepped_ns: int = 0  # How far the wall clock has jumped since the process's `started_ns`.
    lost_earlier: dict[str, int] = {}  # The part of `lost` that earlier collectors had seen.

    @property
    def is_dormant(self) -> bool:
        """It has launched nothing for a while, and waits for nothing."""
        return bool(self.devices) and all(
            gpu.quiet_ns >= _DORMANT_AFTER_NS and not gpu.oldest_age_ns for gpu in self.devices
        )

    @property
    def until_ns(self) -> int:
        """The end of its lifetime so far. An ended process may be read long after that."""
        return self.process.started_ns + self.lifetime_ns + self.stepped_ns


class Untraced(Struct, frozen=True):
    """A process that holds a GPU, and of which there are no batches."""

    pid: int  # As we see it.
    uid: int
    executable: str
    vendor: str
    reason: str  # The likeliest.
