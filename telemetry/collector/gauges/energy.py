"""A GPU's energy since the first poll, from a count that began at a time that nobody knows."""

from msgspec import Struct

# More than any GPU draws.
_MOST_WATTS = 10_000
# The driver's count moves in steps, and is read a moment before we see it.
_SLACK_S = 2.0


class _Count(Struct, frozen=True):
    joules: float
    time_s: float

    def can_follow(self, earlier: "_Count") -> bool:
        most = _MOST_WATTS * (self.time_s - earlier.time_s + _SLACK_S)
        return 0 <= self.joules - earlier.joules <= most


class Energy:
    """A fall or a leap may be a reloaded driver or a bad reading. Only the next one tells."""

    def __init__(self) -> None:
        self._total = 0.0
        self._trusted: _Count | None = None
        self._odd: _Count | None = None

    def total(self, joules: float, now_s: float) -> float | None:
        """None if this reading cannot be believed yet."""
        count = _Count(joules, now_s)
        earlier = self._trusted or count
        if not count.can_follow(earlier):
            if not (self._odd and joules > self._odd.joules and count.can_follow(self._odd)):
                self._odd = count
                return None
            earlier = self._odd
        self._total += joules - earlier.joules
        self._trusted, self._odd = count, None
        return self._total
