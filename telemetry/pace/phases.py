"""Sets a process's start-up and ending apart from its steady state, on one GPU."""

from typing import NamedTuple

from telemetry.events import Device
from telemetry.pace.tally import Tally

# A program is still starting while it has this many times the kernels, or graphs, of a moment ago.
_GROWTH = 1.25
# The most of all its kernels that can be start-up: before new ones come, and before a pause. Later
# than that, they are a further stage, such as an evaluation, and the pause is part of the pace.
_BEFORE_GROWTH, _BEFORE_A_PAUSE = 0.5, 0.05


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
        self._starts: list[tuple[Tally, float]] = []  # Where the steady state may begin.
        self._is_starting = self._has_paused = False
        self._next_pause_at = 0.0  # Kernels.
        # An interval in which work began or ended is only partly at work, and is left out.
        self._before_last_work = Tally()

    def add(self, tally: Tally, repertoire: Repertoire) -> None:
        has_work = (tally - self.whole).has_work
        if has_work:
            self._before_last_work = self.whole
        if repertoire.has_outgrown(self._repertoire):
            self._starts.append((tally, _BEFORE_GROWTH))
            self._is_starting, self._has_paused = True, False
        elif self._is_starting:
            if self._has_paused or not has_work:
                self._starts[-1] = tally, self._starts[-1][1]
            self._is_starting = self._has_paused = not has_work
        elif not has_work and self._starts and tally.kernels >= self._next_pause_at:
            self._starts.append((tally, _BEFORE_A_PAUSE))
            self._is_starting = self._has_paused = True
            self._next_pause_at = _GROWTH * tally.kernels + 1
        self.whole, self._repertoire = tally, repertoire

    def phases(self) -> Phases:
        early = [each for each, most in self._starts if each.kernels <= most * self.whole.kernels]
        start = early[-1] if early else self._starts[0][0] if self._starts else self.whole
        end = self._before_last_work
        if end.traced_ns <= start.traced_ns:
            return Phases(self.whole, Tally(), Tally())
        return Phases(start, end - start, self.whole - end)
