"""Calls in both directions over NRI's one socket.

The socket carries chunks, each of a numbered channel. A channel's chunks, joined, are a stream of
ttrpc frames, which a chunk may cut anywhere. A frame holds a call, or the answer to one.
"""

import struct
from collections.abc import AsyncGenerator, Iterator

import trio
from msgspec import Struct

from telemetry.inject.nri.fields import Fields, ProtocolError
from telemetry.protobuf import delimited, text

_CHUNK = struct.Struct(">II")  # Channel, length.
_FRAME = struct.Struct(">IIBx")  # Length, the call's number, kind.
_MAX_FRAME_BYTES = _FRAME.size + (4 << 20)
_THEIR_CALLS, _OUR_CALLS = 1, 2
_CALL, _ANSWER = 1, 2


class Call(Struct, frozen=True):
    number: int
    method: str
    arguments: bytes


class Connection:
    def __init__(self, stream: trio.abc.Stream) -> None:
        self._stream = stream
        self._unread = bytearray()
        self._channels = {_THEIR_CALLS: bytearray(), _OUR_CALLS: bytearray()}

    async def call_once(self, service: str, method: str, arguments: bytes) -> None:
        """Does not wait, since the runtime may call us first. A refusal comes out of `calls`."""
        request = text(1, service) + text(2, method) + delimited(3, arguments)
        await self._send(_OUR_CALLS, 1, _CALL, request)

    async def answer(self, call: Call, result: bytes) -> None:
        """There is no way to answer with an error, which would fail the runtime's own work."""
        await self._send(_THEIR_CALLS, call.number, _ANSWER, delimited(2, result))

    async def calls(self) -> AsyncGenerator[Call, None]:
        """Until the runtime hangs up. Raises ProtocolError and trio.BrokenResourceError."""
        while data := await self._stream.receive_some(1 << 16):
            self._unread += data
            self._sort_chunks()
            for _, answer in _frames(self._channels[_OUR_CALLS], _ANSWER):
                if (status := answer.message(1)).number(1):
                    raise ProtocolError(f"it refused the plugin: {status.text(2)}")
            for number, call in _frames(self._channels[_THEIR_CALLS], _CALL):
                yield Call(number, call.text(2), call.content(3))

    def _sort_chunks(self) -> None:
        while len(self._unread) >= _CHUNK.size:
            channel, length = _CHUNK.unpack_from(self._unread)
            if (chunk := _take(self._unread, _CHUNK.size, length)) is None:
                return
            if channel in self._channels:
                self._channels[channel] += chunk

    async def _send(self, channel: int, number: int, kind: int, content: bytes) -> None:
        # The runtime drops the connection over a chunk that is longer than its buffer.
        frame = _FRAME.pack(len(content), number, kind) + content
        chunks = (frame[at : at + 4096] for at in range(0, len(frame), 4096))
        await self._stream.send_all(
            b"".join(_CHUNK.pack(channel, len(chunk)) + chunk for chunk in chunks)
        )


def _frames(unread: bytearray, wanted_kind: int) -> Iterator[tuple[int, Fields]]:
    while len(unread) >= _FRAME.size:
        length, number, kind = _FRAME.unpack_from(unread)
        if (content := _take(unread, _FRAME.size, length)) is None:
            return
        if kind == wanted_kind:
            yield number, Fields(content)


def _take(unread: bytearray, header_bytes: int, length: int) -> bytes | None:
    """Removes a header and what follows it, once all of that has come."""
    if length > _MAX_FRAME_BYTES:
        raise ProtocolError(f"it announced a message of {length} bytes")
    if len(unread) < (end := header_bytes + length):
        return None
    content = bytes(unread[header_bytes:end])
    del unread[:end]
    return content
