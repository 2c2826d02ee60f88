"""How a process feeds one device: its copies to and from the host, and its last launch."""

from telemetry.events import HostCopies
from telemetry.native_hook.readings import NewOp, OpReading

# The hooks keep copies below this size in ops of their own.
_TINY_BYTES = 64 << 10


class Habits:
    def __init__(self) -> None:
        self._pageable: dict[int, bool] = {}  # These two by op, for copies to and from the host.
        self._readings: dict[int, OpReading] = {}
        self._launched = True  # What came before we looked is unknown.
        self._launched_at_ns = 0

    def add_op(self, op: NewOp) -> None:
        if op.direction in ("host_to_device", "device_to_host") and not (op.in_graph or op.inexact):
            self._pageable[op.number] = op.pageable

    def update_op(self, reading: OpReading, launches_before: int) -> None:
        if reading.launches > launches_before:
            self._launched = True
        if reading.number in self._pageable:
            self._readings[reading.number] = reading

    def host_copies(self) -> HostCopies:
        pageable = [op for op in self._readings.values() if self._pageable[op.number]]
        tiny = [op for op in self._readings.values() if op.bytes < _TINY_BYTES * op.launches]
        return HostCopies(
            pageable=sum(op.launches for op in pageable),
            pageable_bytes=sum(op.bytes for op in pageable),
            tiny=sum(op.launches for op in tiny),
            tiny_bytes=sum(op.bytes for op in tiny),
        )

    def quiet_ns(self, traced_ns: int) -> int:
        """Call it once for each batch."""
        if self._launched:
            self._launched, self._launched_at_ns = False, traced_ns
        return traced_ns - self._launched_at_ns
