"""One kind of a process's memory over time."""

from msgspec import Struct

from telemetry.events import Memory, MemoryCall

_MOST_POINTS, _MOST_FAILURES = 1024, 32


class Point(Struct, array_like=True, gc=False):
    """From `time` until the next point, memory is between `low` and `high`. It ends at `last`."""

    time: int
    low: int
    high: int
    last: int


class _Curve:
    """Merges neighbouring points as it grows, and never loses a peak."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self._width_ns = 1

    def add(self, point: Point) -> None:
        self._merge_in(point)
        while len(self.points) > _MOST_POINTS:
            points, self.points = self.points, []
            self._width_ns *= 2
            for each in points:
                self._merge_in(each)

    def _merge_in(self, point: Point) -> None:
        if not self.points or point.time - self.points[-1].time >= self._width_ns:
            self.points.append(point)
        else:
            last = self.points[-1]
            last.low, last.high = min(last.low, point.low), max(last.high, point.high)
            last.last = point.last


class MemoryHistory:
    """The calls give every change, but some may be lost. They count while the totals agree."""

    def __init__(self) -> None:
        self.capacity: int | None = None
        self.failures: list[tuple[int, int]] = []  # When, and the bytes asked for.
        self.exact_until_ns = 0
        self._calls, self._readings = _Curve(), _Curve()
        self._live = self._allocations = self._peak = 0

    def add_call(self, call: MemoryCall) -> None:
        if call.action not in ("alloc", "free"):
            return
        if call.error:
            if call.action == "alloc":
                self.failures = [*self.failures[1 - _MOST_FAILURES :], (call.end_ns, call.bytes)]
            return
        self._allocations += call.action == "alloc"
        self._live += call.bytes if call.action == "alloc" else -call.bytes
        self._calls.add(Point(call.end_ns, self._live, self._live, self._live))

    def add_totals(self, memory: Memory, time_ns: int) -> None:
        """After the calls of the same batch."""
        live, self.capacity = memory.live_bytes, memory.capacity_bytes
        if (self._live, self._allocations) == (live, memory.allocations):
            self.exact_until_ns = time_ns
        if memory.peak_bytes > max(self._peak, live):  # At some moment since the reading before.
            self._readings.add(Point(time_ns, live, memory.peak_bytes, live))
        elif not self._readings.points or self._readings.points[-1].last != live:
            self._readings.add(Point(time_ns, live, live, live))
        self._peak = memory.peak_bytes

    def points(self) -> list[Point]:
        exact = [point for point in self._calls.points if point.time <= self.exact_until_ns]
        return exact + [each for each in self._readings.points if each.time > self.exact_until_ns]
