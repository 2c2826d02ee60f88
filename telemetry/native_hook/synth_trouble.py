"""What can go wrong on the made-up GPU."""

import time

from telemetry.native_hook.bindings import synth_library
from telemetry.native_hook.synth import Op, Queue

_native = synth_library()

_LOOK_S = 0.1


def begin(op: Op, queue: Queue) -> None:
    """A launch that has not ended."""
    _native.gt_synth_begin(op, queue)


def stand_still(queue: Queue, seconds: float) -> None:
    """Waits, while the queue's oldest launch does not end."""
    began_s = time.monotonic()
    while (still_s := time.monotonic() - began_s) < seconds:
        _native.gt_synth_stand_still(queue, round(still_s * 1e9) + 1)
        time.sleep(_LOOK_S)


def finish(queue: Queue) -> None:
    _native.gt_synth_stand_still(queue, 0)


def fault(queue: Queue, error: str, cause: str, advice: str) -> None:
    _native.gt_synth_fault(queue, error.encode(), cause.encode(), advice.encode())
