"""Time for the launches that were counted but not timed.

Estimates are added interval by interval and never revised, so no total goes down.
"""

from telemetry.events import Work
from telemetry.native_hook.readings import OpReading


class OpTime:
    """One op's totals. Its untimed launches are taken to last as long as its recent timed ones."""

    def __init__(self, *, in_graph: bool, sampled: bool) -> None:
        self.awaited = 0  # Launches whose record has not come.
        self.pending = 0  # Untimed launches that could have an estimate, and have none yet.
        self.mean_ns = 0.0
        self._in_graph, self._sampled = in_graph, sampled
        self._launches = self._bytes = self._timed = self._timed_ns = 0
        self._estimated = self._estimated_ns = 0
        self._untimed_before = self._awaited_before = 0

    @property
    def work(self) -> Work:
        return Work(
            self._launches,
            self._bytes,
            self._timed,
            self._estimated,
            in_graphs=self._launches if self._in_graph else 0,
            time_ns=self._timed_ns + self._estimated_ns if self._timed else None,
            timed_in_graphs=self._timed if self._in_graph else 0,
        )

    def leave_out_the_past(self, reading: OpReading) -> None:
        """An earlier collector has accounted for the time of the launches so far."""
        self._untimed_before = reading.launches - reading.promised
        self._awaited_before = reading.promised - reading.timed - reading.invalid

    def update(self, reading: OpReading) -> None:
        self._launches = max(self._launches, reading.launches)
        self._bytes = max(self._bytes, reading.bytes)
        timed_ns = max(self._timed_ns, reading.timed_ns)
        if reading.others:
            self.mean_ns = reading.others_ns / reading.others
        elif reading.timed > self._timed:
            self.mean_ns = (timed_ns - self._timed_ns) / (reading.timed - self._timed)
        self._timed, self._timed_ns = reading.timed, timed_ns
        expected = reading.promised - reading.invalid
        self.awaited = max(0, expected - reading.timed - self._awaited_before)
        if self._timed and self._sampled:
            untimed = self._launches - expected - self._untimed_before
            self.pending = max(0, untimed - self._estimated)

    def estimate(self, share: float) -> int:
        """Gives a time to this share of the pending launches, and returns it."""
        launches = min(self.pending, round(self.pending * share))
        added_ns = round(launches * self.mean_ns)
        self.pending -= launches
        self._estimated += launches
        self._estimated_ns += added_ns
        return added_ns


class BusyTime:
    """A device's busy time: the union of its timed work, plus the estimates that fit beside it."""

    def __init__(self) -> None:
        self.total_ns = 0
        self._measured_ns = 0
        self._estimated_ns = 0
        self._traced_ns = 0
        self._free_ns = 0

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
