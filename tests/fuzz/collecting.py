"""The real collector with every outlet on, in this process and on a clock that can be hurried."""

import shutil
import socket
from contextlib import asynccontextmanager

import trio
from trio.testing import MockClock

from telemetry.cli.display.findings_log import FindingLog
from telemetry.collector.station import take_station
from telemetry.config import Settings, Target
from telemetry.service import Service
from tests.export.receiver import REQUESTS, Receiver, Reply


def run(function, *arguments):
    return trio.run(function, *arguments, clock=MockClock(rate=1))


def emptied(directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()


def random_settings(rng):
    return {
        "spans": rng.choice(["summary", "all"]),
        "temporality": rng.choice(["cumulative", "delta"]),
        "histograms": rng.choice(["explicit", "exponential"]),
        "profile": rng.choice(["default", "default", "fleet"]),
        "max_series": rng.choice([100, 20_000]),
        "max_spans_per_s": rng.choice([None, None, 5]),
    }


class Running:
    def __init__(self, directory, receiver):
        self.directory, self.receiver = directory, receiver
        self.batches = []
        self.port = 0

    async def beat(self):
        trio.lowlevel.current_clock().jump(1)
        await trio.testing.wait_all_tasks_blocked(0.01)

    async def first_batches(self, processes):
        with trio.fail_after(60):
            while len({each.process.instance_id for each in self.batches}) < processes:  # noqa: ASYNC110
                await trio.sleep(0.01)

    async def ask(self, request):
        stream = await trio.open_unix_socket(self.directory / "collector.sock")
        return await exchange(stream, request)

    async def http(self, request):
        return await exchange(await trio.open_tcp_stream("127.0.0.1", self.port), request)


async def exchange(stream, request):
    answer = b""
    async with stream:
        try:
            await stream.send_all(request)
            await stream.send_eof()
            async for more in stream:
                answer += more
        except trio.BrokenResourceError:
            pass
    return answer


@asynccontextmanager
async def collector(directory, *, record=None, replies=None, **options):
    receiver = Receiver()
    receiver.default = dict.fromkeys(REQUESTS, Reply()) | (replies or {})
    running = Running(directory, receiver)
    with take_station(directory) as listener, socket.create_server(("127.0.0.1", 0)) as web:
        running.port = web.getsockname()[1]
        async with trio.open_nursery() as receiving:
            await receiving.start(receiver.serve)
            targets = {name: Target(f"{receiver.url}/v1/{name}", 1) for name in REQUESTS}
            hasty = dict.fromkeys(("stuck_after_s", "slow_after_s", "idle_after_s"), 0.001)
            settings = Settings(
                device_gauges=False, shutdown_timeout_s=60, **targets, **hasty, **options
            )
            observers = [running.batches.append, FindingLog().add]
            service = Service(directory, settings, observers, web=web, record=record)
            async with trio.open_nursery() as serving:
                await serving.start(service.run, listener)
                await running.beat()
                yield running
                service.collector.stop()
                receiving.start_soon(_scrape_the_last_totals, running)
            receiving.cancel_scope.cancel()


async def _scrape_the_last_totals(running):
    """A collector that has been scraped waits for this before it exits."""
    while True:
        await trio.sleep(0.05)
        await running.http(b"GET /metrics HTTP/1.0\r\n\r\n")
