"""In the sidecar: keeps the level at what the pod's annotation and the cluster's switch ask for."""

import logging
import os
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import httpx2
import msgspec
import trio

from telemetry.events import Level
from telemetry.inject.kubernetes.selection import LEVEL, level_of
from telemetry.inject.webhook.switch import Switch
from telemetry.native_hook.inotify import open_inotify, watch_once

_MAX_BYTES = 4096
_ANSWER_TIMEOUT_S = 3.0

_log = logging.getLogger("gputap")


class Steering:
    """`switch` is as it stood at admission. Its last answer outlasts a restart in `memory`."""

    def __init__(
        self, level_file: Path, switch: Switch, memory: Path, urls: Sequence[str], interval_s: float
    ) -> None:
        self._level_file = level_file
        self._switch = _decode(_read(memory)) or switch
        self._memory = memory
        self._urls = urls
        self._interval_s = interval_s
        self._levels: tuple[Level, Level] | None = None

    async def run(
        self,
        set_levels: Callable[[Level, Level], None],
        *,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Until cancelled. The level, and the highest allowed, are set before it is ready."""

        def steer() -> None:
            asked = _read(self._level_file).decode(errors="replace")
            level = level_of({LEVEL: asked}, self._switch.as_policy())
            if (levels := (level, self._switch.max_level)) != self._levels:
                cause = "" if self._switch.enabled else ", since the cluster's switch is off"
                _log.info("the level is %s%s", level, cause)
                self._levels = levels
                set_levels(*levels)

        steer()
        task_status.started()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._follow_annotation, steer)
            nursery.start_soon(self._follow_switch, steer)

    async def _follow_annotation(self, steer: Callable[[], None]) -> None:
        """The kubelet renames a link in the folder. Without inotify, the switch's beat serves."""
        with suppress(OSError):
            descriptor = open_inotify()
            try:
                while True:
                    watch_once(descriptor, self._level_file.parent, follow_link=True)
                    steer()
                    await trio.lowlevel.wait_readable(descriptor)
                    os.read(descriptor, 1 << 16)
            finally:
                os.close(descriptor)

    async def _follow_switch(self, steer: Callable[[], None]) -> None:
        # Plain HTTP within the cluster, so neither a proxy nor the authorities' certificates.
        async with httpx2.AsyncClient(trust_env=False, verify=False) as client:
            while True:
                for url in self._urls:
                    if switch := await _ask(client, url):
                        self._adopt(switch)
                        break
                steer()
                await trio.sleep(self._interval_s * random.uniform(0.5, 1.5))

    def _adopt(self, switch: Switch) -> None:
        if switch != self._switch:
            self._switch = switch
            with suppress(OSError):
                self._memory.unlink(missing_ok=True)
                with self._memory.open("xb") as file:
                    file.write(msgspec.json.encode(switch))


async def _ask(client: httpx2.AsyncClient, url: str) -> Switch | None:
    with trio.move_on_after(_ANSWER_TIMEOUT_S), suppress(httpx2.HTTPError):
        async with client.stream("GET", url) as response:
            body = b""
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > _MAX_BYTES:
                    return None
            return _decode(body)
    return None


def _decode(text: bytes) -> Switch | None:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text, type=Switch)
    return None


def _read(path: Path) -> bytes:
    """The workload can put anything in the segments' folder, even a pipe."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
        return file.read(_MAX_BYTES) or b""
    return b""
