"""Tells steady growth from warm-up, a cache that levels off, and saw-teeth.

The same test is put to the last few seconds, and to windows twice as long, up to a day or so. A
window is cut into slices, and a slice stands for the least that was live in it, so that memory
which comes and goes does not count. Growth is steady when every slice adds its share, it passes
all that the process has held for so long before, and it would fill the room that is left within a
few more windows even if it goes on slowing as it has. So a fast leak shows in seconds and a slow
one in hours, both with most of the room still free.
"""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

_SLICES = 7
_SCALES = 15
_LEAST_GROWTH = 64 << 20
# A window this long is past most warm-up, and is trusted further ahead.
_LONG_NS = 300 * 10**9
_SHORT_HORIZON, _LONG_HORIZON = 3, 10  # In windows.
# Loading a model, or a first pass through it, has a few kernels to each allocation.
_KERNELS_PER_ALLOCATION = 20


class Slice(NamedTuple):
    least_bytes: int
    # The rest are totals, as of its end.
    lifetime_ns: int
    launches: int
    kernel_names: int
    live_allocations: int
    uploaded_bytes: int


class Growth(NamedTuple):
    began_ns: int  # Of the process's lifetime.
    ended_ns: int
    from_bytes: int
    to_bytes: int

    @property
    def bytes_per_s(self) -> float:
        return (self.to_bytes - self.from_bytes) * 1e9 / max(1, self.ended_ns - self.began_ns)


class _Scale:
    def __init__(self) -> None:
        self.growth: Growth | None = None
        self._window: deque[Slice] = deque(maxlen=_SLICES)
        self._highest_before = 0
        self._is_paired = True

    def add(self, latest: Slice, room: int | None) -> Slice | None:
        """Every other time, returns a slice for the next scale."""
        window = self._window
        if len(window) == _SLICES:
            self._highest_before = max(self._highest_before, window[0].least_bytes)
        window.append(latest)
        if self.growth and self._has_levelled_off():
            self.growth = None
        elif self.growth or (self._is_steady() and self._is_a_threat(room)):
            first = window[0]
            self.growth = Growth(
                first.lifetime_ns, latest.lifetime_ns, first.least_bytes, latest.least_bytes
            )
        self._is_paired = not self._is_paired
        if not self._is_paired:
            return None
        return latest._replace(least_bytes=min(latest.least_bytes, window[-2].least_bytes))

    def _has_levelled_off(self) -> bool:
        first, *_, recent, _, latest = (each.least_bytes for each in self._window)
        return latest <= first or (latest - recent) * 12 < latest - first

    def _is_steady(self) -> bool:
        window = self._window
        grown = window[-1].least_bytes - window[0].least_bytes
        if len(window) < _SLICES or grown < _LEAST_GROWTH:
            return False
        least_rise = grown / (_SLICES - 1) / 3
        return window[-1].least_bytes - self._highest_before > grown / 2 and all(
            after.least_bytes - before.least_bytes >= least_rise
            and after.launches > before.launches
            for before, after in pairwise(window)
        )

    def _is_a_threat(self, room: int | None) -> bool:
        first, middle, latest = self._window[0], self._window[_SLICES // 2], self._window[-1]
        early = middle.least_bytes - first.least_bytes
        late = latest.least_bytes - middle.least_bytes
        allocations = latest.live_allocations - first.live_allocations
        builds = latest.launches - first.launches < _KERNELS_PER_ALLOCATION * allocations
        if latest.lifetime_ns - first.lifetime_ns >= _LONG_NS:
            if builds and (latest.uploaded_bytes - first.uploaded_bytes) * 2 > early + late:
                return False
            horizon = _LONG_HORIZON
        elif builds or room is None or latest.kernel_names > self._window[1].kernel_names:
            return False
        else:
            horizon = _SHORT_HORIZON
        slowing = min(1, late / early)
        to_come = sum(late * slowing**half for half in range(1, 2 * horizon + 1))
        # Where there is no known limit, doubling stands for one.
        return to_come >= (latest.least_bytes if room is None else room)


class Trend:
    def __init__(self) -> None:
        self._scales: list[_Scale] = []

    def add(self, sample: Slice, room: int | None) -> Growth | None:
        """`room` is how much more there is to take. Returns the growth that holds, if any."""
        passed: Slice | None = sample
        for index in range(_SCALES):
            if not passed:
                break
            if index == len(self._scales):
                self._scales.append(_Scale())
            passed = self._scales[index].add(passed, room)
        for scale in self._scales:
            if scale.growth and sample.least_bytes <= scale.growth.from_bytes:
                scale.growth = None  # It has been given back.
        return next((scale.growth for scale in self._scales if scale.growth), None)
