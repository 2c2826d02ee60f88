"""The fields of protobuf's wire format."""

import struct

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
