"""What the collector's server answers at each path."""

import socket
import zlib
from collections.abc import Iterable, Iterator

import trio

from telemetry.exporters.prometheus.shelf import Shelf
from telemetry.exporters.prometheus.text import OPENMETRICS_TYPE, TEXT_TYPE, Source, exposition
from telemetry.exporters.self_watch import SelfWatch
from telemetry.http_server import Exchange, serve_http

# Far fewer than the server's clients, so that slow scrapers cannot keep a probe out.
MAX_SCRAPES = 8

# Other tasks run between two chunks.
_CHUNK_CHARACTERS = 64 << 10
_PATHS = "gputap serves /metrics, /healthz and /readyz."


async def serve_pages(listener: socket.socket, shelf: Shelf, watch: SelfWatch) -> None:
    """Until cancelled."""
    watch.further_points = shelf.own_points
    async with trio.open_nursery() as nursery:
        nursery.start_soon(shelf.expire_forever)
        await serve_http(listener, _Pages(shelf, watch).answer)


class _Pages:
    def __init__(self, shelf: Shelf, watch: SelfWatch) -> None:
        self._shelf = shelf
        self._watch = watch
        self._scrapes = 0

    async def answer(self, exchange: Exchange) -> None:
        trouble, phase = self._watch.trouble(), self._watch.phase
        match exchange.path:
            case "/healthz":
                await exchange.say(503 if trouble else 200, trouble or "ok")
            case "/readyz":
                trouble = trouble or (None if phase == "collecting" else phase)
                await exchange.say(503 if trouble else 200, trouble or "ok")
            case "/metrics" if self._scrapes >= MAX_SCRAPES:
                await exchange.say(503, "Too many scrapes at once.", {"Retry-After": "1"})
            case "/metrics":
                self._scrapes += 1
                try:
                    await self._scrape(exchange)
                finally:
                    self._scrapes -= 1
            case path:
                await exchange.say(200 if path == "/" else 404, _PATHS)

    async def _scrape(self, exchange: Exchange) -> None:
        types = exchange.preferences(b"accept")
        wish = types.get("application/openmetrics-text", 0)
        openmetrics = wish > 0 and wish >= types.get("text/plain", 0)
        compress = exchange.preferences(b"accept-encoding").get("gzip", 0) > 0
        headers = {
            "Content-Type": OPENMETRICS_TYPE if openmetrics else TEXT_TYPE,
            "Vary": "Accept, Accept-Encoding",
        }
        await exchange.begin(200, headers | ({"Content-Encoding": "gzip"} if compress else {}))
        if exchange.method == "HEAD":
            await exchange.end()
            return
        own = self._watch.vitals()
        async with self._shelf.showing() as sources:
            sources.append(Source(own.resource, own.points + own.lasting))
            chunks = _chunks(exposition(sources, openmetrics=openmetrics))
            for chunk in _gzipped(chunks) if compress else chunks:
                await exchange.write(chunk)
            await exchange.end()


def _chunks(pieces: Iterable[str]) -> Iterator[bytes]:
    chunk, size = [], 0
    for piece in pieces:
        chunk.append(piece)
        size += len(piece)
        if size >= _CHUNK_CHARACTERS:
            yield "".join(chunk).encode(errors="replace")
            chunk, size = [], 0
    yield "".join(chunk).encode(errors="replace")


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()
