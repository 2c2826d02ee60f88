"""Polls each vendor's source on a schedule, and says once what is missing."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator

import trio
from msgspec.structs import replace

from telemetry.collector.gauges.energy import Energy
from telemetry.collector.gauges.poll import Gap, Poll, Question
from telemetry.collector.gauges.worker_process import Worker
from telemetry.collector.identity import describe_host
from telemetry.device_gauges import GpuGauges, HostGauges

# Waits double from the first to the interval, so that a short run is seen at work too.
FIRST_WAIT_S = 2.0
# The same for a source that is missing or has failed. A driver may be installed at any time.
FIRST_RETRY_S, LONGEST_RETRY_S = 30.0, 600.0

_MAX_SAID = 1024

_log = logging.getLogger("gputap")


async def watch_gauges(
    interval_s: float, publish: Callable[[HostGauges], Awaitable[None]], nvidia: Worker
) -> None:
    """Until cancelled, which takes no time whatever a driver is doing."""
    resource = describe_host(os.environb)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(_Watch("NVIDIA", resource, interval_s, publish, nvidia).run)
        nursery.start_soon(_Watch("AMD", resource, interval_s, publish, Worker(nvidia.sysfs)).run)


class _Watch:
    def __init__(
        self,
        vendor: Question,
        resource: dict[str, str | int],
        interval_s: float,
        publish: Callable[[HostGauges], Awaitable[None]],
        worker: Worker,
    ) -> None:
        self._vendor = vendor
        self._blank = HostGauges(vendor, resource, time.time_ns(), 0, [])
        self._interval_s = interval_s
        self._publish = publish
        self._worker = worker
        self._said: set[Gap | str] = set()
        self._energy: defaultdict[str, Energy] = defaultdict(Energy)  # By GPU.

    async def run(self) -> None:
        for retry_s in _doubling(FIRST_RETRY_S, LONGEST_RETRY_S):
            # Only a look for the library tells whether there is an NVIDIA driver.
            if self._vendor == "NVIDIA" or (self._worker.sysfs / "class/kfd").exists():
                async with self._worker:
                    await self._follow()
            await trio.sleep(retry_s)

    async def _follow(self) -> None:
        for wait_s in _doubling(FIRST_WAIT_S, self._interval_s):
            poll = await self._worker.ask(self._vendor)
            self._report(poll)
            if not poll.gpus:
                return
            gpus = [self._with_own_energy(gpu) for gpu in poll.gpus]
            await self._publish(replace(self._blank, time_ns=time.time_ns(), gpus=gpus))
            await trio.sleep(wait_s)

    def _with_own_energy(self, gpu: GpuGauges) -> GpuGauges:
        values = gpu.values.copy()
        if (count := values.pop("energy", None)) is None:
            return gpu
        if (total := self._energy[gpu.id].total(count, time.monotonic())) is not None:
            values["energy"] = total
        return replace(gpu, values=values)

    def _report(self, poll: Poll) -> None:
        if poll.failure and self._is_news(poll.failure):
            _log.warning("no %s device gauges: %s", self._vendor, poll.failure)
        missing: dict[tuple[str, str], list[str]] = defaultdict(list)
        for gap in filter(self._is_news, poll.gaps):
            missing[gap.where, gap.fault].append(gap.what)
        for (where, fault), names in missing.items():
            if fault:
                _log.warning("cannot read %s of %s: %s", ", ".join(names), where, fault)
            else:
                _log.info("%s has no gauge of %s", where, ", ".join(names))

    def _is_news(self, trouble: Gap | str) -> bool:
        if trouble in self._said or len(self._said) >= _MAX_SAID:
            return False
        self._said.add(trouble)
        return True


def _doubling(first: float, most: float) -> Iterator[float]:
    while True:
        yield min(first, most)
        first = min(2 * first, most)
