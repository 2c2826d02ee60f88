"""A process's recent steady work on one GPU, and findings that have to last through it."""

from collections import deque

from msgspec.structs import replace

from telemetry.events import Batch, Device
from telemetry.findings import Finding
from telemetry.pace.phases import Repertoire
from telemetry.pace.tally import Tallier, Tally, has_times

_PARTS = 3
# Batches do not come on the dot.
_SLACK_NS = 200_000_000


class Window:
    """It is in parts, so that one pause does not colour the whole. It starts again when new
    kernels show that the process is starting up, and after a time that was not traced.
    """

    def __init__(self, length_s: float) -> None:
        self.parts: deque[Tally] = deque(maxlen=_PARTS)
        self._part_ns = length_s * 1e9 / _PARTS
        self._repertoire = Repertoire()
        self._tallier = Tallier()
        self._mark: Tally | None = None

    @property
    def is_full(self) -> bool:
        return len(self.parts) == _PARTS

    @property
    def whole(self) -> Tally:
        return sum(self.parts, Tally())

    def add(self, batch: Batch, device: Device) -> bool:
        """Returns whether it has changed. Only then does this cost more than a few comparisons."""
        self._tallier.note(batch, device)
        earlier, self._repertoire = self._repertoire, Repertoire.of(device)
        is_traced = batch.level != "off" and has_times(batch, device)
        if not (is_traced and self._mark) or self._repertoire.has_outgrown(earlier):
            self.parts.clear()
            self._mark = self._tallier.tally(batch, device) if is_traced else None
            return True
        if batch.ended or batch.traced_ns - self._mark.traced_ns < self._part_ns - _SLACK_NS:
            return False
        mark, self._mark = self._mark, self._tallier.tally(batch, device)
        self.parts.append(self._mark - mark)
        return True


class Held:
    """A finding outlasts one part that does not bear it out, so that it does not flap."""

    def __init__(self) -> None:
        self.finding: Finding | None = None
        self._doubted = False

    def renew(self, found: Finding | None) -> None:
        if found and self.finding and found.kind == self.finding.kind:
            self.finding = replace(found, since_ns=self.finding.since_ns)
        elif found or self._doubted:
            self.finding = found
        self._doubted = not found
