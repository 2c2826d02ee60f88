"""Sets a process's start-up and ending apart from its steady state, on one GPU."""

from typing import NamedTuple

from telemetry.events import Device
from telemetry.pace.tally import Tally

# A program is still starting while it has this many times the kernels, or graphs, of a moment ago.
_GROWTH = 1.25


class Repertoire(NamedTuple):
    kernels: int = 0
    graphs: int = 0

    @classmethod
    def of(cls, device: Device) -> "Repertoire":
        return cls(len(device.kernels), len(device.graphs))

    def has_outgrown(self, earlier: "Repertoire") -> bool:
        return any(now > _GROWTH * before for now, before in zip(self, earlier, strict=True))


class Phases(NamedTuple):
    """They add up to the whole."""

    startup: Tally
    steady: Tally
    ending: Tally


class PhaseFinder:
    """Give it every batch's figures. Growth is geometric, so it keeps few of them."""

    def __init__(self) -> None:
        self.whole = Tally()
        self._repertoire = Repertoire()
        self._starts: list[Tally] = []  # Where the steady state may begin.
        self._is_starting = self._has_paused = False
        # An interval in which work began or ended is only partly at work, and is left out.
        self._before_last_work = Tally()

    def add(self, tally: Tally, repertoire: Repertoire) -> None:
        has_work = (tally - self.whole).has_work
        if has_work:
            self._before_last_work = self.whole
        if repertoire.has_outgrown(self._repertoire):
            self._starts.append(tally)
            self._is_starting, self._has_paused = True, False
        elif self._is_starting:
            if self._has_paused or not has_work:
                self._starts[-1] = tally
            self._is_starting = self._has_paused = not has_work
        self.whole, self._repertoire = tally, repertoire

    def phases(self) -> Phases:
        # New kernels that come after most of the work are a later stage, such as an evaluation.
        early = [each for each in self._starts if 2 * each.kernels <= self.whole.kernels]
        start = early[-1] if early else next(iter(self._starts), self.whole)
        end = self._before_last_work
        if end.traced_ns <= start.traced_ns:
            return Phases(self.whole, Tally(), Tally())
        return Phases(start, end - start, self.whole - end)
