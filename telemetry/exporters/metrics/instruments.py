"""The metrics that gputap publishes. These names are public."""

from typing import Literal

from msgspec import Struct


class Instrument(Struct, frozen=True):
    name: str
    kind: Literal["counter", "up-down counter", "gauge", "histogram"]
    unit: str
    description: str

    @property
    def accumulates(self) -> bool:
        """Whether a point holds all that came before, so that there can be a delta of it."""
        return self.kind in ("counter", "histogram")


KERNEL_LAUNCHES = Instrument("gputap.kernel.launches", "counter", "{kernel}", "Kernels launched")
KERNEL_TIME = Instrument("gputap.kernel.time", "counter", "s", "Device time of kernels")
KERNEL_TIMED = Instrument(
    "gputap.kernel.timed", "counter", "{kernel}", "Kernel launches whose time was measured"
)
KERNEL_DURATION = Instrument(
    "gputap.kernel.duration", "histogram", "s", "Device time of one kernel"
)
KERNEL_COUNTER = Instrument(
    "gputap.kernel.counter", "counter", "{count}", "A hardware counter's sum over the launches read"
)
KERNEL_COUNTER_SAMPLES = Instrument(
    "gputap.kernel.counter.samples", "counter", "{kernel}", "Launches for which a counter was read"
)
KERNEL_UNFINISHED_AGE = Instrument(
    "gputap.kernel.unfinished_age", "gauge", "s", "Age of the launch at which a queue stands still"
)
COLLECTIVE_LAUNCHES = Instrument(
    "gputap.collective.launches", "counter", "{kernel}", "Kernels launched that are collectives"
)
COLLECTIVE_TIME = Instrument(
    "gputap.collective.time", "counter", "s", "The part of kernel time that collectives took"
)
LAUNCH_AGE = Instrument(
    "gputap.launch.age", "gauge", "s", "Time since the last launch, where collectives have run"
)
GRAPH_LAUNCHES = Instrument("gputap.graph.launches", "counter", "{launch}", "Graphs launched")
GRAPH_TIME = Instrument("gputap.graph.time", "counter", "s", "Device time of graphs")
BUSY_TIME = Instrument(
    "gputap.busy.time", "counter", "s", "Time with a kernel or graph running; overlaps count once"
)
TRACED_TIME = Instrument(
    "gputap.traced.time", "counter", "s", "Time for which the process was traced"
)
SHARED_TIME = Instrument(
    "gputap.shared.time", "counter", "s", "Time in which another process worked on the GPU too"
)
SHARED_SET_ASIDE = Instrument(
    "gputap.shared.set_aside", "counter", "{launch}", "Samples that held a neighbour's time slice"
)
SHARED_UNCERTAIN_TIME = Instrument(
    "gputap.shared.uncertain_time", "counter", "s", "The part of busy time that is an upper bound"
)
SYNC_TIME = Instrument(
    "gputap.sync.time", "counter", "s", "Time that the host spent waiting for the GPU"
)
COPY_OPERATIONS = Instrument("gputap.copy.operations", "counter", "{copy}", "Copies submitted")
COPY_IO = Instrument("gputap.copy.io", "counter", "By", "Bytes copied")
COPY_TIME = Instrument("gputap.copy.time", "counter", "s", "Time spent copying")
FILL_OPERATIONS = Instrument("gputap.fill.operations", "counter", "{fill}", "Fills submitted")
FILL_IO = Instrument("gputap.fill.io", "counter", "By", "Bytes filled")
FILL_TIME = Instrument("gputap.fill.time", "counter", "s", "Time spent filling")
MEMORY_USAGE = Instrument("gputap.memory.usage", "up-down counter", "By", "Memory held now")
MEMORY_PEAK = Instrument("gputap.memory.peak", "gauge", "By", "Most memory held at once")
MEMORY_ALLOCATIONS = Instrument(
    "gputap.memory.allocations", "counter", "{allocation}", "Allocations asked for"
)
QUEUE_ACTIVE = Instrument(
    "gputap.queue.active", "up-down counter", "{queue}", "Queues or streams that exist now"
)
QUEUE_DELAY = Instrument(
    "gputap.queue.delay", "histogram", "s", "Time from a launch to its start on the device"
)
QUEUE_OLDEST_AGE = Instrument(
    "gputap.queue.oldest_age", "gauge", "s", "Age of the oldest launch known to be unfinished"
)
EVENTS_LOST = Instrument(
    "gputap.events.lost", "counter", "{event}", "Events and spans lost; counts and bytes stay exact"
)
FINDING_SEVERITY = Instrument(
    "gputap.finding.severity",
    "gauge",
    "{severity}",
    "A finding: 3 error, 2 warning, 1 note, 0 cleared",
)
HOOK_STATUS = Instrument(
    "gputap.hook.status", "up-down counter", "{process}", "1 for the hook's state, 0 for the others"
)

# The fleet profile: enough to tell who is busy, stuck, out of memory or losing events, and whether
# a time is an estimate or an upper bound.
FLEET = frozenset([
    HOOK_STATUS, FINDING_SEVERITY, EVENTS_LOST, BUSY_TIME, TRACED_TIME, SHARED_UNCERTAIN_TIME,
    KERNEL_LAUNCHES, KERNEL_TIME, KERNEL_TIMED, GRAPH_LAUNCHES, GRAPH_TIME, COLLECTIVE_TIME,
    COPY_IO, MEMORY_USAGE, MEMORY_ALLOCATIONS, QUEUE_OLDEST_AGE, KERNEL_UNFINISHED_AGE,
    COLLECTIVE_LAUNCHES, LAUNCH_AGE,
])  # fmt: skip

# These rest on what the collector has read, and begin again if its checkpoint is lost. The others
# are the hook's own counts.
FOLDED = frozenset([
    KERNEL_TIME, KERNEL_TIMED, KERNEL_DURATION, QUEUE_DELAY, COLLECTIVE_TIME, GRAPH_TIME, BUSY_TIME,
    COPY_TIME, FILL_TIME, SHARED_TIME, SHARED_SET_ASIDE, SHARED_UNCERTAIN_TIME,
])  # fmt: skip
FOLDED_LOSSES = frozenset(["invalid", "span_buffer_full", "collector_restart"])
