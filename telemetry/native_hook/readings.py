"""What the native reader found in a segment. Times are CLOCK_BOOTTIME; strings are raw bytes."""

from msgspec import Struct

from telemetry.events import (
    Counter,
    Direction,
    Histogram,
    HookState,
    Level,
    Memory,
    MemoryKind,
    WorkKind,
)
from telemetry.native_hook.op_readings import OpReadings


class Identity(Struct, frozen=True):
    instance_id: bytes
    source: bytes
    pid: int
    parent_pid: int
    executable: bytes
    host: bytes
    environment: bytes
    started_ns: int


class Start(Struct, frozen=True):
    """The segment as its reader found it."""

    size: int
    taken: int  # Records that earlier readers took from the ring.
    lineage: int  # See `gt_reader_lineage`.


class NewOp(Struct, frozen=True):
    """An op, as described the first time that it has anything to report, or is mentioned."""

    number: int
    kind: WorkKind
    device: int
    name: bytes
    direction: Direction | None
    in_graph: bool
    inexact: bool
    sampled: bool = True  # Its timed launches can stand for the others.
    pageable: bool = False


class CounterReading(Struct, frozen=True, gc=False):
    """See `gt_counter_harvest`."""

    op: int
    name: bytes
    gained: Counter


class DeviceReading(Struct, frozen=True):
    """See `gt_device` and `gt_device_harvest`."""

    uuid: bytes
    model: bytes
    memory: dict[MemoryKind, Memory]
    queues_created: int
    queues_destroyed: int
    wait_ns: int | None
    busy_ns: int
    last_end_ns: int
    unfinished: int
    oldest_ns: int
    kernel_duration: Histogram
    queue_delay: Histogram
    suspects: tuple[int, ...] = ()  # Ops.
    suspects_complete: bool = False
    long_busy_ns: int = 0
    last_begin_ns: int = 0
    waits: int = 0


class Reading(Struct, frozen=True):
    level: Level
    state: HookState
    reason: bytes
    heartbeat_ns: int
    off_ns: int
    taken: int  # Records, by earlier readers too.
    lost: dict[str, int]
    devices: list[DeviceReading]  # The first is the host.
    new_ops: list[NewOp]
    ops: OpReadings  # Those that changed.
    counters: tuple[CounterReading, ...] = ()  # Likewise.
    notes: tuple[bytes, ...] = ()
