"""Time for the launches that were counted but not timed.

Estimates are added interval by interval and never revised, so no total goes down.
"""

from collections.abc import Sequence

from telemetry.collector.checkpoint.saved import SavedBusy, SavedOp
from telemetry.events import Work
from telemetry.native_hook.readings import DeviceReading, OpReading
from telemetry.native_hook.records import OpLabel

# More than a hook takes to notice that a launch has ended.
_NOTICE_NS = 100_000_000
_LONGEST_TRANSFER_NS = 2_000_000_000


class OpTime:
    """One op's totals. Its untimed launches are taken to last as long as its recent timed ones.

    Each busy op passes through here every second, and `min` or `max` costs as much as five `if`s.
    """

    def __init__(self, earlier: SavedOp, *, in_graph: bool, sampled: bool) -> None:
        # Launches whose record has not come. It is negative if another op's loss was placed here.
        self.awaited = 0
        self.doubtful = 0  # Those of them whose record may have been lost with a collector.
        self.pending = 0  # Untimed launches that could have an estimate, and have none yet.
        self.mean_ns = earlier.mean_ns
        self.in_graph, self._sampled, self._earlier = in_graph, sampled, earlier
        self.launches, self._bytes = earlier.launches, earlier.bytes
        self.timed, self._timed_ns = earlier.timed, earlier.timed_ns
        self._estimated, self._estimated_ns = earlier.estimated, earlier.estimated_ns
        self._untimed_before, self._awaited_before = earlier.untimed_before, earlier.awaited_before
        # Launches that were chosen for timing, and those of them that will have no time after all.
        self._promised = self._discarded = 0
        self._written_off = earlier.forgone
        self._expected = -self._written_off  # Those that have a record, or will.

    @property
    def has_untimed(self) -> bool:
        return self.launches > self._expected

    @property
    def work(self) -> Work:
        return Work(
            self.launches,
            self._bytes,
            self.timed,
            self._estimated,
            self.launches if self.in_graph else 0,
            self._timed_ns + self._estimated_ns if self.timed else None,
            self.timed if self.in_graph else 0,
        )

    def leave_out_the_past(self, reading: OpReading) -> None:
        """An earlier collector has accounted for the time of the launches so far."""
        self._untimed_before = reading.launches - reading.promised
        self._awaited_before = reading.promised - reading.timed - reading.invalid

    def update(self, reading: OpReading, set_aside: int) -> None:
        """`set_aside` samples have been taken out of `reading`."""
        if reading.launches > self.launches:
            self.launches = reading.launches
        if reading.bytes > self._bytes:
            self._bytes = reading.bytes
        timed = self._earlier.timed + reading.timed
        timed_ns = self._earlier.timed_ns + reading.timed_ns
        if timed_ns < self._timed_ns:
            timed_ns = self._timed_ns
        if reading.others:
            self.mean_ns = reading.others_ns / reading.others
        # Launches that were timed for their span's sake need not be typical.
        elif timed > self.timed and not (reading.favoured and self.mean_ns):
            self.mean_ns = (timed_ns - self._timed_ns) / (timed - self.timed)
        self.timed, self._timed_ns = timed, timed_ns
        self._promised, self._discarded = reading.promised + set_aside, reading.invalid + set_aside
        self._count_the_rest()

    def write_off(self, launches: int) -> None:
        """Their records will not come, so they are estimated. The rest are no longer in doubt."""
        self._written_off += launches
        self.doubtful = 0
        self._count_the_rest()

    def estimate(self, share: float) -> int:
        """Gives a time to this share of the pending launches, and returns it."""
        launches = self.pending if share == 1 else min(self.pending, round(self.pending * share))
        added_ns = round(launches * self.mean_ns)
        self.pending -= launches
        self._estimated += launches
        self._estimated_ns += added_ns
        return added_ns

    def saved(self) -> SavedOp:
        return SavedOp(
            self.launches,
            self._bytes,
            self.timed,
            self._timed_ns,
            self._discarded + self._written_off,
            self._estimated,
            self._estimated_ns,
            self.mean_ns,
            self._untimed_before,
            self._awaited_before,
        )

    def _count_the_rest(self) -> None:
        expected = self._expected = self._promised - self._discarded - self._written_off
        awaited = expected - self.timed - self._awaited_before
        self.awaited = awaited if awaited > -self._written_off else -self._written_off
        if self.timed and self._sampled:
            untimed = self.launches - expected - self._untimed_before
            self.pending = untimed - self._estimated if untimed > self._estimated else 0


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
