"""A container runtime's side of NRI, for what the test bed's containerd cannot be made to do."""

import struct
from itertools import count

import trio

from telemetry.inject.nri.fields import Fields
from telemetry.protobuf import delimited, integer, text


def sandbox(uid="uid-1"):
    return text(1, f"sandbox-{uid}") + text(2, "train") + text(3, uid) + text(4, "team")


def container(name="main", env=()):
    return text(1, f"id-{name}") + text(3, name) + b"".join(text(8, entry) for entry in env)


class Runtime:
    def __init__(self, stream, chunk_bytes=4096):
        self.stream = stream
        self.chunk_bytes = chunk_bytes
        self._numbers = count(1, 2)

    async def handshake(self):
        registration = await self.receive(channel=2)
        await self.send(2, 1, 2, b"")
        await self.call("Configure", text(2, "pretend") + text(3, "1.0"))
        await self.call("Synchronize")
        return registration

    async def call(self, method, arguments=b""):
        request = text(1, "nri.pkg.api.v1alpha1.Plugin") + text(2, method)
        await self.send(1, next(self._numbers), 1, request + delimited(3, arguments))
        answer = await self.receive(channel=1)
        assert answer.content(1) == b"", "an error would fail the container"
        return answer.message(2)

    async def create(self, sandbox, container):
        answer = await self.call("CreateContainer", delimited(1, sandbox) + delimited(2, container))
        return answer.message(1)

    async def refuse(self, reason):
        await self.receive(channel=2)
        await self.send(2, 1, 2, delimited(1, integer(1, 2) + text(2, reason)))

    async def send(self, channel, number, kind, content):
        frame = struct.pack(">IIBB", len(content), number, kind, 0) + content
        for at in range(0, len(frame), self.chunk_bytes):
            chunk = frame[at : at + self.chunk_bytes]
            await self.stream.send_all(struct.pack(">II", channel, len(chunk)) + chunk)

    async def receive(self, channel):
        frame = b""
        while len(frame) < 10 + int.from_bytes(frame[:4]):
            found, length = struct.unpack(">II", await self._exactly(8))
            assert found == channel
            assert length <= 4096, "the runtime's buffer is no larger"
            frame += await self._exactly(length)
        return Fields(frame[10:])

    async def _exactly(self, length):
        data = b""
        while len(data) < length:
            if not (more := await self.stream.receive_some(length - len(data))):
                raise trio.EndOfChannel
            data += more
        return data
