"""A device's busy time, of which some is estimated. It never goes down."""

from collections.abc import Sequence

from telemetry.collector.checkpoint.saved import SavedBusy
from telemetry.native_hook.readings import DeviceReading
from telemetry.native_hook.records import OpLabel

# More than a hook takes to notice that a launch has ended.
_NOTICE_NS = 100_000_000
_LONGEST_TRANSFER_NS = 2_000_000_000


class BusyTime:
    """A device's busy time: the union of its timed work, plus the estimates that fit beside it."""

    def __init__(self, earlier: SavedBusy | None = None) -> None:
        earlier = earlier or SavedBusy()
        self.total_ns = earlier.total_ns
        self._measured_ns = earlier.measured_ns
        self._estimated_ns = earlier.estimated_ns
        self._traced_ns = earlier.traced_ns
        self._free_ns = earlier.free_ns

    def saved(self) -> SavedBusy:
        return SavedBusy(
            self.total_ns, self._measured_ns, self._estimated_ns, self._traced_ns, self._free_ns
        )

    def update(
        self,
        *,
        measured_ns: int,
        traced_ns: int,
        newly_estimated_ns: int = 0,
        pending_ns: int = 0,
        running_ns: int = 0,
    ) -> None:
        """`pending_ns` is the estimate for launches not yet known to have ended, and `running_ns`
        how long a timed one has been running.
        """
        elapsed_ns = traced_ns - self._traced_ns
        free_ns = max(0, self._free_ns + elapsed_ns - (measured_ns - self._measured_ns))
        # What does not fit can only have overlapped other work. What is left over may have gone
        # on the pending launches, and is kept for them.
        fitting_ns = min(newly_estimated_ns, free_ns)
        self._free_ns = min(free_ns - fitting_ns, pending_ns)
        self._estimated_ns += fitting_ns
        self._measured_ns, self._traced_ns = measured_ns, traced_ns
        # The running time is only an advance: the launch's own time replaces it at its end.
        known_ns = measured_ns + self._estimated_ns + running_ns
        self.total_ns = max(self.total_ns, min(known_ns, traced_ns))


def running_ns(
    reading: DeviceReading, suspects: Sequence[OpLabel], heartbeat_ns: int, *, has_transfers: bool
) -> int:
    """A long or stuck kernel has no record yet, and must not look like an idle GPU. But busy time
    cannot be taken back, so what may be a copy or fill has to outlast any.
    """
    transfers = [kind in ("copy", "fill") for kind, _, _ in suspects]
    if not reading.oldest_ns or (reading.suspects_complete and all(transfers)):
        return 0
    age_ns = heartbeat_ns - max(reading.oldest_ns, reading.last_end_ns)
    may_be_one = any(transfers) if reading.suspects_complete else has_transfers
    return 0 if may_be_one and age_ns < _LONGEST_TRANSFER_NS else max(0, age_ns - _NOTICE_NS)
