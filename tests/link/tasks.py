"""Ways of running tasks, each under a span whose id is the blocks of the kernels that it launches.

    python tasks.py GPU|unaided WAY...

A launch of 1 block is under no sampled span. With `unaided`, this checks the published
variable itself, as a reader that knows nothing of gputap would, and launches nothing.
"""

import asyncio
import ctypes
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context

from gpus import GPUS
from opentelemetry.trace import NonRecordingSpan, SpanContext, TraceFlags, use_span

import gputap

TRACE_ID = 0x0102030405060708_090A0B0C0D0E0F10
NUMBERS = range(2, 6)

gputap.link_spans()
gputap.link_spans()

if sys.argv[1] == "unaided":
    library = ctypes.CDLL(str(sys.modules["gputap._publisher"]._LIBRARY))

    def launch(number):
        record = ctypes.c_void_p.in_dll(library, "otel_thread_ctx_v1").value
        expected = TRACE_ID.to_bytes(16) + number.to_bytes(8) + b"\1\1\0\0"
        assert not record if number == 1 else record and ctypes.string_at(record, 28) == expected
else:
    gpu, lock = GPUS[sys.argv[1]](), threading.Lock()
    stream = gpu.stream()

    def launch(number):
        with lock:
            gpu.launch(number, stream)
            gpu.wait(stream)
            print(number)


def span(number, flags=1):
    return use_span(NonRecordingSpan(SpanContext(TRACE_ID, number, False, TraceFlags(flags))))


def threads():
    barrier = threading.Barrier(len(NUMBERS), timeout=20)

    def request(number):
        with span(number):
            barrier.wait()
            launch(number)
            barrier.wait()
        launch(1)

    with ThreadPoolExecutor(len(NUMBERS)) as pool:
        list(pool.map(request, NUMBERS))


async def _requests(sleep, together):
    async def inherit(number):
        launch(number)

    async def request(number):
        launch(1)
        with span(number):
            await sleep(0)
            launch(number)
            with span(number + 10):
                await together([(inherit, number + 10)])
            await sleep(0)
            launch(number)
        await sleep(0)
        launch(1)

    await together([(request, number) for number in NUMBERS])


def _gather(calls):
    return asyncio.gather(*(function(argument) for function, argument in calls))


def on_asyncio():
    asyncio.run(_requests(asyncio.sleep, _gather))


def on_uvloop():
    import uvloop

    uvloop.run(_requests(asyncio.sleep, _gather))


def on_trio():
    import trio

    async def together(calls):
        async with trio.open_nursery() as nursery:
            for call in calls:
                nursery.start_soon(*call)

    trio.run(_requests, trio.sleep, together)


def greenlets():
    from greenlet import getcurrent, greenlet

    def request(number):
        with span(number):
            getcurrent().parent.switch()
            launch(number)

    waiting = [greenlet(request) for _ in NUMBERS]
    for each, number in zip(waiting, NUMBERS, strict=True):
        each.switch(number)
        launch(1)
    for each in waiting:
        each.switch()


def pool():
    def job(number):
        with span(number + 10):
            launch(number + 10)
        launch(number)

    with ThreadPoolExecutor(1) as worker:
        for number in NUMBERS:
            with span(number):
                worker.submit(copy_context().run, job, number).result()
                worker.submit(launch, 1).result()


def many_variables():
    with span(2):
        for index in range(300):
            ContextVar(str(index)).set(b"another's bytes" * 3)
            if index % 30 == 0:
                copy_context().run(launch, 2)


def unsampled():
    with span(2), span(3, flags=0):
        launch(1)


def fork():
    with span(2):
        if not (child := os.fork()):
            with span(3):
                os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        launch(2)


for way in sys.argv[2:]:
    globals()[way]()
    launch(1)
