"""Tells the samples that hold a neighbour's time slice from those that are simply long.

Busy processes take turns of about 2.1 ms, and a launch that is running when its turn ends waits
about 2.5 ms for each neighbour (on an H200). So a short launch is either untouched or far too long,
and is caught about as often as its own time is a share of a turn.
"""

import math

from telemetry.native_hook.bindings import reader_library
from telemetry.native_hook.op_readings import LongSamples, OpReading

LONG_NS: int = reader_library().GT_LONG_SAMPLE_NS

# Both with some room for other GPUs. Beyond it, times are marked and left as they are.
_SHORTEST_TURN_NS, _LONGEST_WAIT_NS = 1_700_000, 3_000_000
# A sample is exposed for a little longer than its launch runs.
_BRACKET_NS = 10_000
_FEWEST_SHORT = 3
# The share of what was known that is left after an interval with samples.
_DECAY = 0.9


class OpSlices:
    """One op's samples. Those set aside are estimated, like launches that were never timed."""

    def __init__(self) -> None:
        self.aside = self.aside_ns = 0
        self._short = self._short_ns = self._long = 0.0  # Of late, while the GPU was shared.

    def are_slices(self, reading: OpReading, neighbours: int) -> bool:
        """Whether the interval's long samples plainly are."""
        long, gained, gained_ns = reading.long_samples, reading.gained, reading.gained_ns
        if not (neighbours and gained):
            return False
        self._short = _DECAY * self._short + gained - long.count
        self._short_ns = _DECAY * self._short_ns + gained_ns - long.sum_ns
        self._long = _DECAY * self._long + long.count
        return long.count > 0 and self._explains(long, neighbours)

    def set_aside(self, long: LongSamples) -> None:
        self.aside += long.count
        self.aside_ns += long.sum_ns

    def _explains(self, long: LongSamples, neighbours: int) -> bool:
        if self._short < _FEWEST_SHORT:
            return False
        usual_ns = max(0, self._short_ns / self._short)
        expected = (self._short + self._long) * (usual_ns + _BRACKET_NS) / _SHORTEST_TURN_NS
        return (
            self._long <= 1 + expected + 3 * math.sqrt(expected)
            and long.sum_ns / long.count >= usual_ns + LONG_NS / 2
            and long.longest_ns <= LONG_NS + neighbours * _LONGEST_WAIT_NS
        )
