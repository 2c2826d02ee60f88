"""Delta temporality: what each series has gained since the backend last took it."""

from msgspec import Struct
from msgspec.structs import replace

from telemetry.events import Exponential, Histogram
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.otlp.encode_metrics import Origin, encode_points
from telemetry.exporters.otlp.wire import Part

# An interval has some length even if the wall clock was stepped back. Prometheus counts in these.
_LEAST_INTERVAL_NS = 1_000_000

_Total = int | float | Histogram


class _Mark(Struct, frozen=True, array_like=True):
    """How far the backend has a series."""

    total: _Total
    time_ns: int


class _Unanswered(Struct, frozen=True):
    body: bytes
    items: int
    time_ns: int
    totals: dict[str, _Total]  # What the backend will have, if it takes this.


class Deltas(Struct):
    """One resource's. Checkpoints hold this and the structs in it: keep their fields.

    Marks move only when the backend takes a part. So a refused delta is in the next one, and
    each series' intervals meet end to end.
    """

    marks: dict[str, _Mark] = {}
    time_ns: int = 0  # Of the last part that was taken.
    unanswered: list[_Unanswered] = []  # These may have arrived, so they must go again unchanged.

    def encode(self, origin: Origin, points: list[Point], *, exponential: bool = False) -> None:
        """Takes cumulative points, once every earlier part has had its answer."""
        origin = replace(origin, time_ns=max(origin.time_ns, self.time_ns + _LEAST_INTERVAL_NS))
        known_until = self._known_until()
        gains = [self._gain(p, known_until) if p.instrument.accumulates else p for p in points]
        first = 0
        for part in encode_points(origin, gains, delta=True, exponential=exponential):
            own, first = points[first : first + part.items], first + part.items
            totals = {_key(point): point.value for point in own if point.instrument.accumulates}
            self.unanswered.append(_Unanswered(part.body, part.items, origin.time_ns, totals))

    def parts(self, instance_id: str) -> list[Part]:
        return [Part(instance_id, each.items, each.body) for each in self.unanswered]

    def settle(self, parts: int, *, taken: bool) -> None:
        """Gives the first so many parts their answer."""
        answered, self.unanswered = self.unanswered[:parts], self.unanswered[parts:]
        for part in answered if taken else ():
            self.time_ns = part.time_ns
            for key, total in part.totals.items():
                mark = self.marks.get(key)
                self.marks[key] = _Mark(_highest(total, mark.total if mark else 0), part.time_ns)

    def skip(self, points: list[Point], time_ns: int) -> None:
        """Leaves out what these have counted so far, since the backend may have it."""
        self.marks |= {_key(point): _Mark(point.value, time_ns) for point in points}

    def _known_until(self) -> dict[str, int]:
        """By metric. One that the budget or the profile held back has counted all along."""
        marks = sorted(self.marks.items(), key=lambda item: item[1].time_ns)
        return {key.partition("\0")[0]: mark.time_ns for key, mark in marks}

    def _gain(self, point: Point, known_until: dict[str, int]) -> Point:
        mark = self.marks.get(_key(point))
        new_from_ns = max(point.start_ns, known_until.get(point.instrument.name, 0))
        start_ns = mark.time_ns if mark else new_from_ns
        value = _less(point.value, mark.total) if mark else point.value
        exemplars = tuple(each for each in point.exemplars if each.time_ns > start_ns)
        return Point(point.instrument, point.attributes, value, exemplars, start_ns)


def _key(point: Point) -> str:
    pairs = (f"{key}={value}" for key, value in point.attributes.items())
    return "\0".join((point.instrument.name, *pairs))


def _highest(total: _Total, before: _Total) -> _Total:
    """A total that dips must not be counted again as it recovers."""
    if isinstance(total, Histogram) or isinstance(before, Histogram):
        return total
    return max(total, before)


def _less(total: _Total, before: _Total) -> _Total:
    if isinstance(total, Histogram):
        return _histogram_less(total, before) if isinstance(before, Histogram) else total
    return total if isinstance(before, Histogram) else total - min(before, total)


def _histogram_less(now: Histogram, before: Histogram) -> Histogram:
    counts = tuple(max(a - b, 0) for a, b in zip(now.counts, before.counts, strict=False))
    fine, fine_before = now.exponential, before.exponential
    if fine and fine_before:
        gained = {i: count - fine_before.counts.get(i, 0) for i, count in fine.counts.items()}
        fine = Exponential(
            fine.scale,
            max(fine.zeros - fine_before.zeros, 0),
            {index: count for index, count in gained.items() if count > 0},
            max(fine.sum_ns - fine_before.sum_ns, 0),
        )
    return Histogram(now.bounds_ns, counts, max(now.sum_ns - before.sum_ns, 0), fine)
