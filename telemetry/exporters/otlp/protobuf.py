"""As much of protobuf's wire format as spans need. Numbers are those of OTLP's .proto files."""

import struct
from collections.abc import Mapping
from functools import lru_cache

from telemetry.exporters.otlp.wire import clamp

Attributes = Mapping[str, str | int | float | bool]

_ONE_BYTE = [bytes([value]) for value in range(0x80)]


def varint(value: int) -> bytes:
    if value <= 0x7F:
        return _ONE_BYTE[value]
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def integer(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def fixed32(field: int, value: int) -> bytes:
    return varint(field << 3 | 5) + struct.pack("<I", value)


def fixed64_tag(field: int) -> bytes:
    return varint(field << 3 | 1)


def header(field: int, length: int) -> bytes:
    """What comes before `length` bytes of a string or a message."""
    return varint(field << 3 | 2) + varint(length)


def delimited(field: int, content: bytes) -> bytes:
    return header(field, len(content)) + content


def text(field: int, value: str) -> bytes:
    return delimited(field, value.encode(errors="replace"))


def attribute(field: int, key: str, value: str | float) -> bytes:
    if type(value) is int:  # Sizes are the values that keep changing, so these have a short way.
        number = varint(clamp(value))
        return _before_integer(field, key, len(number)) + number
    return _key_value(field, key, _any_value(value))


def attributes(field: int, values: Attributes) -> bytes:
    return b"".join(attribute(field, key, value) for key, value in values.items())


@lru_cache(maxsize=256)
def _before_integer(field: int, key: str, width: int) -> bytes:
    return _key_value(field, key, varint(3 << 3) + bytes(width))[:-width]


def _key_value(field: int, key: str, any_value: bytes) -> bytes:
    return delimited(field, text(1, key) + delimited(2, any_value))


def _any_value(value: str | float) -> bytes:
    if isinstance(value, str):
        return text(1, value)
    if isinstance(value, bool):
        return integer(2, value)
    return fixed64_tag(4) + struct.pack("<d", value)
