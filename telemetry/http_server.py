"""A small HTTP server, bounded in clients, request size and time.

Each connection carries one request. When every seat is taken, the client that has been silent
longest loses its own, so that idle connections cannot keep a probe out. It has a moment to speak
first, or a burst of clients would unseat each other.
"""

import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus

import h11
import trio

MAX_CLIENTS = 64
MAX_REQUEST_BYTES = 16 << 10
TIME_TO_SPEAK_S = 0.5
REQUEST_TIMEOUT_S = 5.0
ANSWER_TIMEOUT_S = 30.0


class Exchange:
    """One request, and its answer: `say`, or else `begin`, any number of `write`, and `end`."""

    def __init__(self, stream: trio.abc.Stream) -> None:
        self.method = self.path = ""
        self._stream = stream
        self._http = h11.Connection(h11.SERVER, MAX_REQUEST_BYTES)
        self._headers: list[tuple[bytes, bytes]] = []

    async def read(self) -> bool:
        """Whether a request came. Raises h11.RemoteProtocolError."""
        event = await self._next_event()
        if not isinstance(event, h11.Request):
            return False
        self.method = event.method.decode()
        self.path = event.target.decode("latin-1").partition("?")[0]
        self._headers = list(event.headers)
        return True

    async def read_body(self, most_bytes: int) -> bytes:
        """Raises h11.RemoteProtocolError, which the server answers."""
        body = bytearray()
        while isinstance(event := await self._next_event(), h11.Data):
            body += event.data
            if len(body) > most_bytes:
                raise h11.RemoteProtocolError("the body is too long", error_status_hint=413)
        return bytes(body)

    def preferences(self, header: bytes) -> dict[str, float]:
        """What a header such as Accept lists, each with its weight."""
        listed = b",".join(value for name, value in self._headers if name == header)
        weights: dict[str, float] = {}
        for item in listed.decode("latin-1").lower().replace(" ", "").split(","):
            name, weight = item.partition(";")[0], item.partition(";q=")[2].partition(";")[0]
            with suppress(ValueError):
                weights[name] = max(weights.get(name, 0), float(weight or 1))
        return weights

    async def say(self, status: int, text: str, headers: Mapping[str, str] = {}) -> None:
        body = f"{text}\n".encode()
        about = {"Content-Type": "text/plain; charset=utf-8", "Content-Length": str(len(body))}
        await self.begin(status, {**about, **headers})
        await self.write(body)
        await self.end()

    async def begin(self, status: int, headers: Mapping[str, str]) -> None:
        fields = [*headers.items(), ("Connection", "close"), ("X-Content-Type-Options", "nosniff")]
        reason = HTTPStatus(status).phrase
        await self._send(h11.Response(status_code=status, reason=reason, headers=fields))

    async def write(self, data: bytes) -> None:
        if data and self.method != "HEAD":
            await self._send(h11.Data(data))
        else:
            await trio.lowlevel.checkpoint()

    async def end(self) -> None:
        await self._send(h11.EndOfMessage())

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(bytes(await self._stream.receive_some(4096)))
        return event

    async def _send(self, event: h11.Event) -> None:
        await self._stream.send_all(self._http.send(event) or b"")


Handler = Callable[[Exchange], Awaitable[None]]


async def serve_http(
    listener: socket.socket,
    handle: Handler,
    methods: Sequence[str] = ("GET", "HEAD"),
    tls: Callable[[], ssl.SSLContext] | None = None,
) -> None:
    """Until cancelled. `handle` must keep fewer than MAX_CLIENTS busy for long.

    `tls` is asked for each connection, so that a certificate can be replaced.
    """
    seats = trio.Semaphore(MAX_CLIENTS)
    silent: dict[trio.CancelScope, float] = {}  # Since when, oldest first.

    async def take_seat() -> None:
        while not seats.value and silent:
            oldest, since = next(iter(silent.items()))
            with trio.move_on_at(since + TIME_TO_SPEAK_S):
                return await seats.acquire()
            if oldest in silent:
                oldest.cancel()
                break
        return await seats.acquire()

    async def attend(plain: trio.SocketStream, patience: trio.CancelScope) -> None:
        stream: trio.abc.Stream = plain
        if tls:
            stream = trio.SSLStream(plain, tls(), server_side=True, https_compatible=True)
        async with stream:
            with patience, suppress(trio.BrokenResourceError):
                exchange = Exchange(stream)
                try:
                    if await exchange.read():
                        silent.pop(patience, None)
                        patience.relative_deadline = ANSWER_TIMEOUT_S
                        await _answer(exchange, handle, methods)
                except h11.RemoteProtocolError as error:
                    status = HTTPStatus(error.error_status_hint)
                    await exchange.say(status, status.phrase)
        silent.pop(patience, None)
        seats.release()

    async with (
        trio.SocketListener(trio.socket.from_stdlib_socket(listener.dup())) as accepting,
        trio.open_nursery() as clients,
    ):
        while True:
            try:
                stream = await accepting.accept()
            except OSError:  # Out of descriptors, for now.
                await trio.sleep(1)
                continue
            await take_seat()
            patience = trio.move_on_after(REQUEST_TIMEOUT_S)
            silent[patience] = trio.current_time()
            clients.start_soon(attend, stream, patience)


async def _answer(exchange: Exchange, handle: Handler, methods: Sequence[str]) -> None:
    if exchange.method in methods:
        await handle(exchange)
    else:
        await exchange.say(405, f"Use {' or '.join(methods)}.", {"Allow": ", ".join(methods)})
