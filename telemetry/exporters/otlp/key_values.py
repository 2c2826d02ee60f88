"""Encodes attributes, which all signals have. Numbers are those of OTLP's .proto files."""

import struct
from collections.abc import Mapping
from functools import lru_cache

from telemetry.exporters.otlp.wire import clamp
from telemetry.protobuf import delimited, fixed64_tag, integer, text, varint

Attributes = Mapping[str, str | int | float | bool]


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
