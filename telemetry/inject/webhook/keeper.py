"""The sidecar's first process, which starts the collector again whenever it ends.

The kubelet would too, but a pod whose sidecar has ended is not ready, and leaves its Service.
"""

import logging
import os
import signal
import time
from collections.abc import Callable

STOPS = {signal.SIGINT, signal.SIGTERM}

_FIRST_PAUSE_S = 1
_LONGEST_PAUSE_S = 60

_log = logging.getLogger("gputap")


def keep_running(work: Callable[[], int]) -> None:
    """Until SIGINT or SIGTERM. `work` runs in a child, and must unblock STOPS to get them."""
    # A container's first process is not sent a signal that it neither handles nor blocks.
    signal.pthread_sigmask(signal.SIG_BLOCK, {*STOPS, signal.SIGCHLD})
    pause_s, is_last = _FIRST_PAUSE_S, False
    while True:
        began = time.monotonic()
        try:
            status, is_last = _wait_for(_start(work), is_last)
            fate = signal.strsignal(-status) if status < 0 else f"status {status}"
        except OSError as error:
            fate = error.strerror
        if is_last:
            return
        if time.monotonic() - began > _LONGEST_PAUSE_S:
            pause_s = _FIRST_PAUSE_S
        _log.warning("the collector ended (%s), and starts again in %d s", fate, pause_s)
        # If the pod ends meanwhile, one more run delivers its last events.
        is_last = signal.sigtimedwait(STOPS, pause_s) is not None
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)


def _start(work: Callable[[], int]) -> int:
    if child := os.fork():
        return child
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGCHLD})
        os._exit(work())
    finally:
        os._exit(1)


def _wait_for(child: int, is_stopping: bool) -> tuple[int, bool]:
    """Its exit code, and whether it was told to stop. Orphans are reaped too."""
    if is_stopping:
        os.kill(child, signal.SIGTERM)
    while True:
        if signal.sigwait({*STOPS, signal.SIGCHLD}) in STOPS:
            is_stopping = True
            os.kill(child, signal.SIGTERM)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return os.waitstatus_to_exitcode(ended[1]), is_stopping
