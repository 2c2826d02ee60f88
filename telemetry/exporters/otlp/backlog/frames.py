"""The stored form of spans and of the ledger, which can be read up to a cut or any damage.

A file is _MAGIC and the format's version, and then frames. A frame is the length and the CRC-32 of
its content, as little-endian 32-bit words, and then the content, which is MessagePack.
"""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

VERSION = 1
# More than a request of the longest names there can be.
MAX_FILE_BYTES = 32 * 2**20

_MAGIC = b"gputap spans"
_START = _MAGIC + VERSION.to_bytes(4, "little")
_FRAME = struct.Struct("<II")

Content = TypeVar("Content")


def pack(contents: Iterable[object]) -> bytes:
    pieces = [_START]
    for content in map(msgspec.msgpack.encode, contents):
        pieces += _FRAME.pack(len(content), zlib.crc32(content)), content
    return b"".join(pieces)


def unpack(data: bytes, kind: type[Content]) -> Iterator[Content]:
    offset = len(_START)
    while data.startswith(_START) and offset + _FRAME.size <= len(data):
        length, checksum = _FRAME.unpack_from(data, offset)
        offset += _FRAME.size + length
        content = data[offset - length : offset]
        if zlib.crc32(content) != checksum:
            return
        try:
            yield msgspec.msgpack.decode(content, type=kind)
        except (msgspec.DecodeError, RecursionError):
            return


def write(path: Path | str, data: bytes, folder: int | None = None) -> None:
    """Only this user can read the file. It outlasts this process, if not a power cut."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
    with open(os.open(path, flags, 0o600, dir_fd=folder), "wb") as file:
        file.write(data)


def read(path: Path | str, kind: type[Content], folder: int | None = None) -> list[Content]:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder), "rb") as file:
        size = min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES)
        return list(unpack(file.read(size), kind))
