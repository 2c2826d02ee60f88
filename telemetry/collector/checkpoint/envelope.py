"""A checkpoint's bytes: a header, then a MessagePack map of named parts.

Each part is MessagePack too, compressed by itself, so that one that has not changed costs nothing.
A reader passes over parts and keys that it does not know. Any other change raises VERSION, and
later releases must go on reading the earlier ones.
"""

import struct
import zlib
from collections.abc import Mapping
from typing import TypeVar

import msgspec

VERSION = 1

_MAGIC = b"gtcp"
_HEADER = struct.Struct("<4sII")  # The magic, the version, and the CRC-32 of the rest.
_MAX_PART_BYTES = 64 << 20

_State = TypeVar("_State")


class UnusableError(Exception):
    """Its text completes "the checkpoint ..."."""


def seal(parts: Mapping[str, bytes]) -> bytes:
    body = msgspec.msgpack.encode(parts)
    return _HEADER.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def unseal(contents: bytes) -> dict[str, bytes]:
    """Raises UnusableError."""
    try:
        magic, version, checksum = _HEADER.unpack_from(contents)
        body = contents[_HEADER.size :]
        if magic == _MAGIC and version > VERSION:
            raise UnusableError(f"has format {version}, but this release reads {VERSION}")
        if (magic, version, checksum) == (_MAGIC, VERSION, zlib.crc32(body)):
            return msgspec.msgpack.decode(body, type=dict[str, bytes])
    except (struct.error, msgspec.DecodeError):
        pass
    raise UnusableError("is damaged")


def compress(encoded: bytes, room: int) -> bytes:
    """Deflating is half of what a save costs, so a part that fits `room` is only wrapped."""
    return zlib.compress(encoded, level=0 if len(encoded) <= room else 1)


def decode_part(part: bytes, kind: type[_State]) -> _State:
    """Raises UnusableError."""
    try:
        encoded = zlib.decompressobj().decompress(part, _MAX_PART_BYTES)
        return msgspec.msgpack.decode(encoded, type=kind)
    except (zlib.error, ValueError, msgspec.DecodeError, RecursionError):
        raise UnusableError("is damaged") from None
