"""Records that a killed collector had taken from the ring since its last checkpoint.

Their number is known, but not their ops. An op that awaits records has lost them, or has them in
flight. Once the two can be told apart, the lost become launches that were never timed.
"""

from collections.abc import Collection

from telemetry.native_hook.op_times import OpTime

# Some workloads always have work in flight. After this many readings, the ops share the loss.
_MOST_READINGS = 3


class LostRecords:
    def __init__(self, count: int) -> None:
        self.unplaced = count  # Some may be of memory calls, which are no op's.
        self._readings = 0

    def place(self, ops: Collection[OpTime], *, in_flight: bool, ended: bool) -> None:
        """Call it after each reading, for as long as any are unplaced."""
        for op in ops:
            # Whatever an op has lost, it awaits at every reading.
            op.doubtful = max(0, min(op.awaited, op.doubtful) if self._readings else op.awaited)
        self._readings += 1
        doubtful = sum(op.doubtful for op in ops)
        is_unclear = doubtful > self.unplaced or (doubtful and in_flight)
        if is_unclear and not ended and self._readings < _MOST_READINGS:
            return
        lost, self.unplaced = min(doubtful, self.unplaced), 0
        for op in ops:
            if op.doubtful:
                share = lost * op.doubtful // doubtful
                lost, doubtful = lost - share, doubtful - op.doubtful
                op.written_off += share
                op.doubtful = 0
