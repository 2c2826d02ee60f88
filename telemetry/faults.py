"""Keeps a bug that one process's odd figures bring out from ending a collector that many share.

Like the log, this is one for the whole program.
"""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from traceback import walk_tb
from typing import TypeVar

from msgspec.structs import replace

from telemetry.events import Batch, Process

# Set in our own tests, from which no fault may hide.
STRICT_VARIABLE = "_GPUTAP_RAISE_FAULTS"

DROPPED = "a bug in gputap; see the collector's log"

_Result = TypeVar("_Result")

_log = logging.getLogger("gputap")
_counts: Counter[str] = Counter()  # By stage.
_is_dropped: dict[str, bool] = {}  # By instance id, of those that are followed.


def count() -> int:
    return _counts.total()


def watch(instance_id: str) -> None:
    """For whoever follows the process, and must end it once it `is_dropped`. Then `forget` it."""
    _is_dropped[instance_id] = False


def is_dropped(instance_id: str) -> bool:
    return _is_dropped[instance_id]


def forget(instance_id: str) -> None:
    del _is_dropped[instance_id]


@contextmanager
def guard(stage: str, process: Process | None = None) -> Iterator[None]:
    """Counts an error instead of raising it, drops `process`, and logs each stage's first."""
    try:
        yield
    except Exception as error:
        if os.environ.get(STRICT_VARIABLE):
            raise
        if process and process.instance_id in _is_dropped:
            _is_dropped[process.instance_id] = True
        _counts[stage] += 1
        if _counts[stage] == 1:
            outcome = f", so PID {process.pid} is no longer followed" if process else ""
            *_, (frame, line) = walk_tb(error.__traceback__)
            place = f"{os.path.basename(frame.f_code.co_filename)}:{line}"
            _log.error("%s failed%s; a bug in gputap: %.200r at %s", stage, outcome, error, place)


def give(stage: str, take: Callable[[Batch], _Result], batch: Batch) -> _Result | None:
    """If a last batch fails it is given again without its figures, so that the stage can let go."""
    with guard(stage, batch.process):
        return take(batch)
    if batch.ended:
        with guard(stage, batch.process):
            return take(replace(batch, state="aside", reason=DROPPED, devices=[], events=[]))
    return None
