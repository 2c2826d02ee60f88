"""Who sets a process's level: a user's change while it lasts, then the collector, then the process.

A user's change always has a deadline, if only FOR_EVER_NS, and the collector's own request never
has. So any collector can tell them apart from the segment alone. An operator who switches a pod
off, or a running collector, comes before them all.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, get_args

from msgspec import UNSET, Meta, Struct, UnsetType

from telemetry.collector.clock import boot_ns
from telemetry.collector.segment_file import SegmentFile
from telemetry.events import Level
from telemetry.native_hook.control import FOR_EVER_NS

MAX_CHANGE_S = 86_400
MAX_PROCESSES_IN_A_REQUEST = 4096

# A collector takes over this long before a change ends. The hook would otherwise return for a
# moment to the level that the process started at.
_HANDOVER_NS = 50_000_000


class LevelRequest(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    level: Level | None  # None ends a change.
    duration_s: Annotated[float, Meta(gt=0, le=MAX_CHANGE_S)] | None
    instance_ids: Annotated[list[str], Meta(max_length=MAX_PROCESSES_IN_A_REQUEST)]
    cupti: bool = False  # Sent only if true, since earlier collectors refuse the key.


class LevelAnswer(Struct, frozen=True):
    own_level: Level | None = None  # What the collector asks for when no change is in force.
    asked: list[str] = []  # The others are not the user's, or the collector does not follow them.
    refusal: str | None = None
    switched_off: list[str] | UnsetType = UNSET  # Any of `asked` that the operator keeps "off".


class Wish(NamedTuple):
    """What the collector asks of one process."""

    level: Level | None
    is_switched_off: bool = False


@dataclass
class OperatorLevels:
    configured: Level | None
    most: Level | None
    at_run_time: Level | None = None

    def wish_for(self, of_pod: Level | None) -> Wish:
        if "off" in (self.at_run_time, of_pod):
            return Wish("off", is_switched_off=True)
        level = of_pod or self.at_run_time or self.configured
        return Wish(self.most if exceeds(level, self.most) else level)


def exceeds(level: Level | None, max_level: Level | None) -> bool:
    order = get_args(Level)
    return bool(level and max_level and order.index(level) > order.index(max_level))


def change_level(segment: SegmentFile, request: LevelRequest, own_level: Level | None) -> None:
    if request.level is None:
        segment.reader.request_level(own_level)
        return
    seconds = request.duration_s
    until_ns = FOR_EVER_NS if seconds is None else boot_ns() + round(seconds * 1e9)
    segment.reader.request_level(request.level, until_ns, cupti=request.cupti)


def uphold_level(segment: SegmentFile, wish: Wish) -> float:
    """Asks for it unless a user's change is in force. Returns the seconds until that ends."""
    control, own_level = segment.control(), wish.level
    left_ns = control.until_ns - boot_ns() - (_HANDOVER_NS if own_level else 0)
    if left_ns > 0 and not wish.is_switched_off:
        return left_ns / 1e9
    if (control.requested, control.until_ns) != (own_level, 0):
        segment.reader.request_level(own_level)
    return math.inf
