"""A web service with the stock SDK: one server on threads, one on asyncio and one on trio.

    python service.py GPU REQUESTS [manual]

It prints the three ports, and ends when its input does. `GET /N` launches kernels of N blocks. The
REQUESTS of a server wait for each other after every launch, so that they are sure to interleave.
Without `manual`, `opentelemetry-instrument` must set everything up.
"""

import asyncio
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trio
from gpus import GPUS
from opentelemetry import trace

if "manual" in sys.argv:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    import gputap

    gputap.link_spans()
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))

ANSWER = b"HTTP/1.0 200 OK\r\n\r\n"
gpu, together, tracer = GPUS[sys.argv[1]](), int(sys.argv[2]), trace.get_tracer("service")
streams = [gpu.stream() for _ in range(together)]


def work(number):
    """Three kernels under the request and two under its inner span, with a pause after each."""

    def launch():
        gpu.launch(number, streams[number % together])

    with tracer.start_as_current_span("request", attributes={"number": number}):
        yield launch
        yield launch
        with tracer.start_as_current_span("inner", attributes={"number": number}):
            yield launch
            yield launch
        yield launch
        gpu.wait(streams[number % together])
    gpu.launch(1, streams[number % together])  # Under no span.
    gpu.wait(streams[number % together])


def number_in(request):
    return int(request.split()[1].strip(b"/?"))


class Handler(BaseHTTPRequestHandler):
    barrier = threading.Barrier(together)

    def do_GET(self):
        for launch in work(int(self.path.strip("/?"))):
            launch()
            self.barrier.wait()
        self.wfile.write(ANSWER)


async def serve_asyncio(listener):
    barrier = asyncio.Barrier(together)

    async def answer(reader, writer):
        for step, launch in enumerate(work(number_in(await reader.readuntil(b"\r\n\r\n")))):
            await asyncio.to_thread(launch) if step == 1 else launch()
            await barrier.wait()
        writer.write(ANSWER)
        writer.close()

    await (await asyncio.start_server(answer, sock=listener)).serve_forever()


async def serve_trio(listener):
    waiting = trio.lowlevel.ParkingLot()

    async def answer(stream):
        for step, launch in enumerate(work(number_in(await stream.receive_some()))):
            await trio.to_thread.run_sync(launch) if step == 1 else launch()
            waiting.unpark_all() if len(waiting) == together - 1 else await waiting.park()
        await stream.send_all(ANSWER)

    await trio.serve_listeners(
        answer, [trio.SocketListener(trio.socket.from_stdlib_socket(listener))]
    )


ThreadingHTTPServer.request_queue_size = together
threads = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
listeners = [threads.socket, *(socket.create_server(("127.0.0.1", 0)) for _ in range(2))]
for serve in (
    threads.serve_forever,
    lambda: asyncio.run(serve_asyncio(listeners[1])),
    lambda: trio.run(serve_trio, listeners[2]),
):
    threading.Thread(target=serve, daemon=True).start()
print(*(listener.getsockname()[1] for listener in listeners), flush=True)
sys.stdin.read()
