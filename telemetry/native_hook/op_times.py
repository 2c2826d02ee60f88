"""One process's totals by op and by name. See op_times.h, which does the work for each op."""

from collections.abc import Mapping
from itertools import starmap
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from telemetry.events import Work, WorkKind
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, ffi, reader_library
from telemetry.native_hook.layouts import layout_of
from telemetry.native_hook.op_readings import OpReadings
from telemetry.native_hook.readings import NewOp

_native = reader_library()

_LARGEST = 2**_native.GT_FIGURE_BITS
_KINDS = {kind: code for code, kind in words.WORK_KINDS.items()}
_FIGURES = layout_of(
    "struct gt_op_time",
    "figures.launches figures.bytes figures.timed figures.timed_ns figures.forgone "
    "figures.estimated figures.estimated_ns figures.mean_ns figures.untimed_before "
    "figures.awaited_before",
)
_WORK = layout_of(
    "struct gt_work", "launches bytes timed estimated in_graphs time_ns timed_in_graphs"
)
_uncleared = ffi.new_allocator(should_clear_after_alloc=False)

# The fields of a `gt_op_figures`, in order.
Figures = tuple[Any, ...]


class OpTime(Protocol):
    """Those fields of a `gt_op_time` that are for others to see. It is valid until an `add`."""

    awaited: int
    doubtful: int
    written_off: int


class Interval(Struct, frozen=True, gc=False):
    """See `gt_interval`."""

    has_news: bool = False  # Some name's totals may have changed.
    awaited: int = 0
    estimated_ns: int = 0
    pending_ns: int = 0
    any_timed: bool = False
    any_untimed: bool = False


class OpTimes:
    def __init__(self) -> None:
        self._ops: Any = ffi.new("struct gt_op_time[]", 0)  # By number.
        self._numbers: list[int] = []
        self._first_namesakes: dict[tuple[int, WorkKind, str], int] = {}
        self._names: dict[int, str] = {}  # Of those.

    def add(self, op: NewOp, name: str, earlier: Figures) -> None:
        if op.number >= len(self._ops):
            self._grow_to(op.number + op.number // 8 + 8)
        time = self._ops[op.number]
        time.kind, time.device = _KINDS[op.kind], op.device
        time.in_graph, time.sampled = op.in_graph, op.sampled
        time.figures = [max(-_LARGEST, min(figure, _LARGEST)) for figure in earlier]
        figures = time.figures
        time.earlier_timed, time.earlier_timed_ns = figures.timed, figures.timed_ns
        time.written_off = figures.forgone
        first = self._first_namesakes.setdefault((op.device, op.kind, name), op.number)
        time.first_namesake, time.next_namesake = first, op.number
        head = self._ops[first]
        time.next_namesake, head.next_namesake = head.next_namesake, op.number
        self._names[first] = name
        self._numbers.append(op.number)

    def update(self, readings: OpReadings, *, leave_out_the_past: bool) -> Any:
        """Their ops must have been added. Returns, by device, whether more was launched on it."""
        launched_on = ffi.new("bool[]", c.GT_MAX_DEVICES)
        _native.gt_op_times_update(
            self._ops, readings.rows, len(readings), leave_out_the_past, launched_on
        )
        return launched_on

    def every_op(self) -> list[OpTime]:
        """Call `recount` after changing them."""
        return [self._ops[number] for number in self._numbers]

    def recount(self) -> None:
        _native.gt_op_times_recount(self._ops, len(self._ops))

    def launches_and_bytes(self, number: int) -> tuple[int, int]:
        figures = self._ops[number].figures
        return figures.launches, figures.bytes

    def close_interval(
        self,
        device: int,
        unfinished: int,
        totals: Mapping[WorkKind, dict[str, Work]],
        *,
        is_final: bool,
    ) -> Interval:
        """Brings the device's `totals` by name up to date."""
        count, names = len(self._ops), self._names
        work = _uncleared("struct gt_work[]", count)
        found = _native.gt_op_times_close(self._ops, count, device, unfinished, is_final, work)
        rows = memoryview(ffi.buffer(work, found.work_count * _WORK.size))
        firsts, usual = rows.cast("I")[:: _WORK.size // 4], found.usual_count
        works = starmap(Work, _WORK.iter_unpack(rows))
        # There are thousands a second, and no line of Python runs for each. The names run out
        # first, which leaves the other rows in `works`.
        totals["kernel"].update(zip(map(names.__getitem__, firsts[:usual]), works, strict=False))
        for first, rest in zip(firsts[usual:], works, strict=True):
            kind = words.WORK_KINDS[self._ops[first].kind]
            totals[kind][names[first]] = rest if rest.timed else replace(rest, time_ns=None)
        return Interval(
            found.work_count > 0,
            found.awaited,
            found.estimated_ns,
            found.pending_ns,
            found.any_timed,
            found.any_untimed,
        )

    def figures(self) -> dict[int, Figures]:
        every = list(_FIGURES.iter_unpack(ffi.buffer(self._ops)))
        return {number: every[number] for number in self._numbers}

    def _grow_to(self, count: int) -> None:
        before, self._ops = self._ops, ffi.new("struct gt_op_time[]", count)
        ffi.memmove(self._ops, before, ffi.sizeof(before))
