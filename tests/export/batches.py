"""Batches made up for tests, and a way to put them through the exporter."""

from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import trio
from msgspec.structs import replace

from telemetry.config import load_settings
from telemetry.events import (
    Batch,
    Counter,
    Device,
    Histogram,
    Launch,
    Memory,
    Process,
    Sharing,
    Work,
)
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.otlp import export_otlp

SECOND = 10**9
START_NS = 1_800_000_000 * SECOND
GPU = "GPU-1"
NO_SAMPLES = Histogram((1000, 10**6), (0, 0, 0), 0)


def timed(launches, time_ns, **fields):
    return Work(launches=launches, timed=launches, time_ns=time_ns, **fields)


def device(**fields):
    idle = Device(
        GPU, "model", {}, {}, {}, {}, 0, False, False, NO_SAMPLES, NO_SAMPLES, 0, 0, 0, None
    )
    return replace(idle, **fields)


def busy_device(times=1):
    """One that gives a point of every metric."""
    samples = Histogram((1000, 10**6), (0, 10 * times, 0), 5e6 * times)
    return device(
        kernels={"gemm": timed(10 * times, SECOND // 2 * times), "relu": timed(4 * times, times)},
        graphs={"g1": timed(2 * times, 1000 * times)},
        copies={"host_to_device": timed(3 * times, 3000 * times, bytes=4096 * times)},
        memory={"device": Memory(100, 300, 5 * times, 1, {"out_of_memory": times})},
        busy_ns=SECOND // 2 * times,
        kernel_duration=samples,
        queue_delay=samples,
        queues_created=2,
        queues_active=2,
        oldest_age_ns=SECOND,
        wait_ns=SECOND // 4 * times,
        fills=timed(2 * times, 500 * times, bytes=64 * times),
        counters={"gemm": {"WAVES": Counter(2 * times, 14 * times)}},
        oldest_suspects=("gemm",),
        oldest_suspects_complete=True,
        sharing=Sharing(SECOND // 4 * times, times, SECOND // 10 * times),
    )


def batch(*devices, at_s=1, name="p", started_ns=START_NS, **fields):
    resource = {"service.name": name, "service.instance.id": name, "process.pid": 7}
    process = Process(name, "test", 7, 0, "test", started_ns, resource)
    age_ns = int(at_s * SECOND)
    running = Batch(
        process,
        started_ns + age_ns,
        False,
        "light",
        "tracing",
        "",
        age_ns,
        age_ns,
        [*devices],
        {},
        [],
    )
    return replace(running, **fields)


def launch(duration_ns=1000, kind="kernel", name="gemm", **fields):
    begin = START_NS + 10_000
    end = begin + duration_ns
    return replace(
        Launch(kind, name, GPU, 3, begin - 50, begin, end, end + 70, 1, 8, 256), **fields
    )


@asynccontextmanager
async def exporting(endpoint, keeper=None, **variables):
    """Runs the exporter; leaving the block closes its channel and waits for its last flush."""
    settings = load_settings({}, {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint} | variables)
    send, receive = trio.open_memory_channel(0)
    exporter = SimpleNamespace(send=send.send, delivery=Delivery(""), safe=[])
    async with trio.open_nursery() as nursery, send:
        export = partial(export_otlp, keeper=keeper)
        await nursery.start(export, receive, settings, exporter.delivery, exporter.safe.append)
        yield exporter


async def until(condition):
    with trio.fail_after(20):
        while not condition():  # noqa: ASYNC110
            await trio.sleep(0.01)
