"""How long each kernel and graph of a recording took, and how well that is known."""

import math
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from telemetry.errors import RecordingError
from telemetry.events import COMPUTE, Batch, Launch, Level, Work, WorkKind

Key = tuple[WorkKind, str]

_MOST_NAMES = 500_000


class Durations:
    """Weighted samples of one kernel's or graph's time."""

    __slots__ = ("_w", "_wd", "_ww", "_wwd", "_wwdd", "count", "is_upper_bound")

    def __init__(self) -> None:
        self.count = 0
        self.is_upper_bound = False
        # Sums of products of weight and duration. Whole numbers, so nothing is lost to rounding.
        self._w = self._wd = self._ww = self._wwd = self._wwdd = 0

    def add(self, launch: Launch) -> None:
        weight = launch.weight or 1
        weighted_ns = weight * (launch.end_ns - launch.begin_ns)
        self.count += 1
        self.is_upper_bound |= launch.upper_bound
        self._w += weight
        self._wd += weighted_ns
        self._ww += weight * weight
        self._wwd += weight * weighted_ns
        self._wwdd += weighted_ns * weighted_ns

    @property
    def mean_ns(self) -> float | None:
        return self._wd / self._w if self.count else None

    @property
    def margin_ns(self) -> float:
        """How far off the mean could well be: three standard errors, and more for few samples.

        It is not 0 when every launch was timed, since the next run's launches will differ.
        """
        if self.count < 2:
            return math.inf
        w, wd = self._w, self._wd
        squares = (self._wwdd * w * w - 2 * self._wwd * wd * w + self._ww * wd * wd) / (w * w)
        samples = w * w / self._ww  # As many of equal weight would tell as much.
        if samples <= 1:
            return math.inf
        error_ns = math.sqrt(squares * samples / (samples - 1)) / w
        return error_ns * (3 + 12 / (samples - 1))


class Profile:
    """All processes and GPUs together."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.work: defaultdict[Key, Work] = defaultdict(Work)
        self.durations: defaultdict[Key, Durations] = defaultdict(Durations)
        self.collectives: set[str] = set()
        self.levels: set[Level] = set()
        self.models: set[str] = set()
        running: dict[str, Batch] = {}
        for batch in batches:
            self.levels.add(batch.level)
            for event in batch.events:
                if isinstance(event, Launch) and event.kind in COMPUTE:
                    self.durations[event.kind, event.name].add(event)
            running[batch.process.instance_id] = replace(batch, events=[])
            if batch.ended:
                self._add_totals(running.pop(batch.process.instance_id))
            if max(len(self.work), len(self.durations)) > _MOST_NAMES:
                raise RecordingError(f"more than {_MOST_NAMES:,} kernels; record a shorter run")
        for batch in running.values():
            self._add_totals(batch)

    @property
    def time_ns(self) -> float:
        """Of kernels and graphs. What was timed inside a graph counts once, as the graph's."""
        return sum(
            work.time_ns * (1 - work.timed_in_graphs / (work.timed + work.estimated))
            for work in self.work.values()
            if work.time_ns and work.timed + work.estimated
        )

    def _add_totals(self, batch: Batch) -> None:
        self.collectives |= batch.collectives
        for device in batch.devices:
            for name, work in device.kernels.items():
                self.work["kernel", name] += work
            for name, work in device.graphs.items():
                self.work["graph", name] += work
            if device.kernels or device.graphs:
                self.models.add(device.model)
