"""Segments count from boot; everything downstream counts from 1970."""

import time

# Reading two clocks jitters. A real step of the wall clock is larger than this.
_STEP_NS = 1_000_000


def boot_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def without_jitter(step_ns: int) -> int:
    return step_ns if abs(step_ns) > _STEP_NS else 0


def _measure_offset_ns() -> int:
    """The tightest of a few readings, since we may be descheduled in the middle of one."""
    readings = [(boot_ns(), time.time_ns(), boot_ns()) for _ in range(3)]
    before, unix, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return unix - (before + after) // 2


class UnixOffset:
    """What to add to a boot time. It holds still until the wall clock is stepped."""

    def __init__(self) -> None:
        self._offset_ns = _measure_offset_ns()

    def refreshed_ns(self) -> int:
        self._offset_ns += without_jitter(_measure_offset_ns() - self._offset_ns)
        return self._offset_ns
