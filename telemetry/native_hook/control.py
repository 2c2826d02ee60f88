"""What has been asked of a hook and what it has taken up, read without a harvest."""

import os
from typing import Any

from msgspec import Struct

from telemetry.events import HookState, Level
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import ffi

# The latest deadline that a request can carry.
FOR_EVER_NS = ((1 << 56) - 1) * 1_000_000


class Control(Struct, frozen=True):
    level: Level
    state: HookState
    heartbeat_ns: int
    requested: Level | None
    until_ns: int  # The request's deadline, or 0.


def read_control(file: int) -> Control:
    """A file that has been cut short reads as zeros."""
    header: Any = ffi.new("struct gt_header *")
    os.preadv(file, [ffi.buffer(header)], 0)
    request = header.control.level_request
    return Control(
        level=words.LEVELS.get(header.level, "off"),
        state=words.STATES.get(header.state, "aside"),
        heartbeat_ns=header.heartbeat_ns,
        requested=words.LEVELS.get(request & 0xFF),
        until_ns=(request >> 8) * 1_000_000,
    )
