"""The program that asks a driver: it reads a Question a line, and writes a Poll as JSON.

On a sick GPU a call can crash, or sleep in the kernel for ever. A thread in that state would keep
the collector from exiting. Its argument is where sysfs is.
"""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from telemetry.collector.gauges.poll import DEADLINE_S, Poll
from telemetry.device_gauges import READER_NAME


@cache
def _source(question: str, sysfs: Path) -> Callable[[], Poll]:
    if question == "AMD":
        from telemetry.collector.gauges.amd import poll_amd

        return lambda: poll_amd(sysfs)
    if question == "at-work":
        from telemetry.collector.gauges.nvidia_work import NvmlWork

        return NvmlWork().poll
    from telemetry.collector.gauges.nvidia import Nvml

    return Nvml(sysfs).poll


def _serve(sysfs: Path) -> None:
    with suppress(OSError):
        Path("/proc/self/comm").write_bytes(READER_NAME)
    # A library may print, and must not do so into the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # The alarm ends a stuck call whose collector was killed.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for line in sys.stdin:
        signal.alarm(2 * DEADLINE_S)
        try:
            poll = _source(line.strip(), sysfs)()
        except Exception as error:
            poll = Poll(failure=f"the reader failed with {error!r}")
        signal.alarm(0)
        replies.write(msgspec.json.encode(poll) + b"\n")
        replies.flush()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
