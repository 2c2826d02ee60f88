"""The ops that changed between two harvests. They stay in C's form until someone looks at them."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from telemetry.native_hook.bindings import ffi
from telemetry.native_hook.layouts import layout_of

_OP = layout_of(
    "struct gt_op_harvest",
    "index totals.launches totals.bytes totals.promised totals.dropped "
    "timed timed_ns invalid others others_ns long_samples.count long_samples.sum_ns "
    "long_samples.longest_ns long_samples.others long_samples.others_ns gained gained_ns",
)


class LongSamples(Struct, frozen=True, gc=False):
    """See `gt_long_samples`."""

    count: int = 0
    sum_ns: int = 0
    longest_ns: int = 0
    others: float = 0
    others_ns: float = 0


class OpReading(Struct, frozen=True, gc=False):
    """See `gt_op` and `gt_op_harvest`."""

    number: int
    launches: int
    bytes: int
    promised: int  # Less those dropped.
    timed: int
    timed_ns: int
    invalid: int
    others: float
    others_ns: float
    long_samples: LongSamples
    gained: int
    gained_ns: int


_NO_LONG_SAMPLES = LongSamples()


class OpReadings:
    def __init__(self, harvest: Any) -> None:
        self._bytes = bytearray(ffi.buffer(harvest.ops, harvest.op_count * _OP.size))
        self.rows: Any = ffi.from_buffer("struct gt_op_harvest[]", self._bytes)
        self.numbers = memoryview(self._bytes).cast("I")[:: _OP.size // 4].tolist()

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[OpReading]:
        return (
            OpReading(
                number, launches, size, promised - dropped, timed, timed_ns, invalid, others,
                others_ns,
                LongSamples(longs, sum_ns, most_ns, rest, rest_ns) if longs else _NO_LONG_SAMPLES,
                gained, gained_ns,
            )
            for (
                number, launches, size, promised, dropped, timed, timed_ns, invalid, others,
                others_ns, longs, sum_ns, most_ns, rest, rest_ns, gained, gained_ns,
            ) in _OP.iter_unpack(self._bytes)
        )  # fmt: skip

    def set_aside(self, place: int, count: int, sum_ns: int, latest: LongSamples) -> None:
        """So many of an op's samples count as invalid, of which `latest` came in this harvest."""
        row = self.rows[place]
        row.timed -= count
        row.invalid += count
        row.timed_ns = max(0, row.timed_ns - sum_ns)
        row.others -= latest.others
        row.others_ns -= latest.others_ns
