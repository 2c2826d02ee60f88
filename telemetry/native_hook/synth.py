"""A made-up GPU that reports through the real producer, as a hook would."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from telemetry.events import AllocationError, Direction, MemoryKind
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, ffi, synth_library

Op = Any
Queue = Any

_native = synth_library()

# About what timing a launch costs on real hardware, so that `light` samples as it would there.
_SAMPLE_COST_NS = 10_000


class SyntheticGpu:
    """Times are CLOCK_BOOTTIME nanoseconds, and must already have passed."""

    def __init__(self, device: int) -> None:
        self._device = device

    @classmethod
    def start(cls, index: int = 0) -> Self | None:
        """None if the process cannot be traced; the producer has then said why."""
        if not _native.gt_synth_start(_SAMPLE_COST_NS):
            return None
        return cls(_native.gt_synth_device(f"GPU-synthetic-{index}".encode(), b"Synthetic GPU"))

    def open_queue(self) -> Queue:
        return _native.gt_synth_open_queue(self._device)

    def close_queue(self, queue: Queue) -> None:
        _native.gt_synth_close_queue(queue)

    def op(self, name: bytes, kind: Literal["kernel", "graph"] = "kernel") -> Op:
        code = words.code_of(kind, words.WORK_KINDS)
        return _native.gt_synth_named_op(code, self._device, name, len(name))

    def copy_op(self, direction: Direction, size: int, *, pageable: bool = False) -> Op:
        code = words.code_of(direction, words.DIRECTIONS)
        return _native.gt_synth_copy_op(self._device, code, size, pageable)

    def waited(self, duration_ns: int) -> None:
        _native.gt_synth_waited(self._device, duration_ns)

    def launch(
        self, op: Op, queue: Queue, dispatch_ns: int, begin_ns: int, end_ns: int, size: int = 1
    ) -> None:
        _native.gt_synth_launch(op, queue, dispatch_ns, begin_ns, end_ns, size)

    def flood(
        self, ops: Sequence[Op], queue: Queue, launches: range, start_ns: int, period_ns: float
    ) -> None:
        """Launch the `ops` in turn: a period apart from `start_ns` on, or at once with none."""
        table = ffi.new("struct gt_op *[]", list(ops))
        _native.gt_synth_flood(
            table, len(ops), queue, launches.start, len(launches), start_ns, period_ns
        )

    def set_capacity(self, size: int) -> None:
        _native.gt_synth_capacity(self._device, size)

    def allocate(
        self,
        address: int,
        size: int,
        kind: MemoryKind = "device",
        error: AllocationError | None = None,
    ) -> None:
        device = c.GT_HOST if kind == "pinned" else self._device
        outcome = words.code_of(error, words.ALLOCATION_ERRORS) if error else c.GT_SUCCEEDED
        _native.gt_synth_allocate(
            device, words.code_of(kind, words.MEMORY_KINDS), address, size, outcome
        )

    def free(self, address: int) -> None:
        _native.gt_synth_free(address)
