"""The segment's constants, in the event model's words."""

from collections.abc import Mapping

from telemetry.events import (
    AllocationError,
    Direction,
    HookState,
    Level,
    MemoryAction,
    MemoryKind,
    WorkKind,
)
from telemetry.native_hook.bindings import c

LEVELS: dict[int, Level] = {
    c.GT_LEVEL_OFF: "off",
    c.GT_LEVEL_LIGHT: "light",
    c.GT_LEVEL_FULL: "full",
}
STATES: dict[int, HookState] = {
    c.GT_STATE_TRACING: "tracing",
    c.GT_STATE_UNTIMED: "untimed",
    c.GT_STATE_NO_KERNELS: "no_kernels",
    c.GT_STATE_ASIDE: "aside",
}
WORK_KINDS: dict[int, WorkKind] = {
    c.GT_OP_KERNEL: "kernel",
    c.GT_OP_GRAPH: "graph",
    c.GT_OP_COPY: "copy",
    c.GT_OP_FILL: "fill",
}
DIRECTIONS: dict[int, Direction] = {
    c.GT_HOST_TO_DEVICE: "host_to_device",
    c.GT_DEVICE_TO_HOST: "device_to_host",
    c.GT_DEVICE_TO_DEVICE: "device_to_device",
    c.GT_PEER_TO_PEER: "peer_to_peer",
    c.GT_HOST_TO_HOST: "host_to_host",
}
MEMORY_ACTIONS: dict[int, MemoryAction] = {
    c.GT_RECORD_ALLOC: "alloc",
    c.GT_RECORD_FREE: "free",
    c.GT_RECORD_ACCESS: "access",
    c.GT_RECORD_MAP: "map",
    c.GT_RECORD_UNMAP: "unmap",
}
MEMORY_KINDS: dict[int, MemoryKind] = {
    c.GT_MEMORY_DEVICE: "device",
    c.GT_MEMORY_PINNED: "pinned",
    c.GT_MEMORY_MANAGED: "managed",
}
MEMORY_PROPERTIES: dict[int, str] = {
    c.GT_MEMORY_FINE_GRAINED: "fine_grained",
    c.GT_MEMORY_COARSE_GRAINED: "coarse_grained",
    c.GT_MEMORY_KERNARG: "kernarg",
    c.GT_MEMORY_ACCESSIBLE_BY_ALL: "accessible_by_all",
    c.GT_MEMORY_REGISTERED: "registered",
    c.GT_MEMORY_HANDLE: "handle",
    c.GT_MEMORY_STREAM_ORDERED: "stream_ordered",
    c.GT_MEMORY_READ_ONLY: "read_only",
    c.GT_MEMORY_GROUP_SEGMENT: "group_segment",
    c.GT_MEMORY_NO_ACCESS: "no_access",
}
ALLOCATION_ERRORS: dict[int, AllocationError] = {
    c.GT_OUT_OF_MEMORY: "out_of_memory",
    c.GT_FAILED: "_OTHER",
}
LOSSES: dict[int, str] = {
    c.GT_LOSS_NO_TIMER: "no_timer",
    c.GT_LOSS_TIMING_FAILED: "timing_failed",
    c.GT_LOSS_UNFINISHED: "unfinished",
    c.GT_LOSS_COUNTERS: "counters",
}


def code_of(word: str, words: Mapping[int, str]) -> int:
    return next(code for code, known in words.items() if known == word)
