"""How a process feeds one device: its copies to and from the host, and its last launch."""

from telemetry.events import HostCopies
from telemetry.native_hook.op_times import OpTimes
from telemetry.native_hook.readings import NewOp

# The hooks keep copies below this size in ops of their own.
_TINY_BYTES = 64 << 10


class Habits:
    def __init__(self, times: OpTimes) -> None:
        self._times = times
        self._pageable: dict[int, bool] = {}  # By op, for copies to and from the host.
        self._launched = True  # What came before we looked is unknown.
        self._launched_at_ns = 0

    def add_op(self, op: NewOp) -> None:
        if op.direction in ("host_to_device", "device_to_host") and not (op.in_graph or op.inexact):
            self._pageable[op.number] = op.pageable

    def note_launch(self) -> None:
        self._launched = True

    def host_copies(self) -> HostCopies:
        pageable = pageable_bytes = tiny = tiny_bytes = 0
        for number, is_pageable in self._pageable.items():
            launches, size = self._times.launches_and_bytes(number)
            if is_pageable:
                pageable, pageable_bytes = pageable + launches, pageable_bytes + size
            if size < _TINY_BYTES * launches:
                tiny, tiny_bytes = tiny + launches, tiny_bytes + size
        return HostCopies(pageable, pageable_bytes, tiny, tiny_bytes)

    def quiet_ns(self, traced_ns: int) -> int:
        """Call it once for each batch."""
        if self._launched:
            self._launched, self._launched_at_ns = False, traced_ns
        return traced_ns - self._launched_at_ns
