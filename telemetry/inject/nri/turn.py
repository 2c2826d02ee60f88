"""One plugin at a time, since each would remove the folders that another had made.

The one at work locks `lib`, and those that wait share a lock on `pods`.
"""

import fcntl
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio

from telemetry.config.pod_file import PODS
from telemetry.inject.nri.folders import LIBRARIES, opened

# A runtime that restarts may lose track of a plugin's container, which then runs on to no use.
PATIENCE_S = 10

_LOOK_EVERY_S = 1

_log = logging.getLogger("gputap")


@asynccontextmanager
async def as_only_plugin(directory: Path, is_working: Callable[[], bool]) -> AsyncIterator[None]:
    """Waits for its turn. The block is cancelled if it is of no use while another waits."""
    with opened(directory / LIBRARIES) as lock:
        if not _take(lock, fcntl.LOCK_EX):
            _log.warning(
                "waiting for another plugin, which has the node's %s; keep one release on a node",
                directory,
            )
            with opened(directory / PODS) as queue:
                while not _take(lock, fcntl.LOCK_EX):
                    _take(queue, fcntl.LOCK_SH)
                    await trio.sleep(_LOOK_EVERY_S)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_give_way, directory, is_working, nursery.cancel_scope)
            yield
            nursery.cancel_scope.cancel()
    await trio.sleep(2 * _LOOK_EVERY_S)  # For the other to take it.


async def _give_way(
    directory: Path, is_working: Callable[[], bool], turn: trio.CancelScope
) -> None:
    worked_at = trio.current_time()
    while trio.current_time() - worked_at < PATIENCE_S or not _is_awaited(directory):
        await trio.sleep(2 * _LOOK_EVERY_S)
        if is_working():
            worked_at = trio.current_time()
    _log.warning("making way for another plugin, since this one can trace nothing")
    turn.cancel()


def _is_awaited(directory: Path) -> bool:
    with suppress(OSError), opened(directory / PODS) as queue:
        return not _take(queue, fcntl.LOCK_EX)
    return False


def _take(lock: int, kind: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
        return True
    return False
