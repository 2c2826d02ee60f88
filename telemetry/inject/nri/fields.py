"""Reads a protobuf message by the numbers of its fields."""

from collections.abc import Iterator

_VARINT, _DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}


class ProtocolError(Exception):
    """The runtime sent what we cannot read, or refused us."""


class Fields:
    """A field that is absent reads as empty or zero, and one that nobody asks for is ignored."""

    def __init__(self, message: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._contents: dict[int, list[bytes]] = {}
        for field, value in _split(message):
            if isinstance(value, int):
                self._numbers[field] = value
            else:
                self._contents.setdefault(field, []).append(value)

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def content(self, field: int) -> bytes:
        return self._contents.get(field, [b""])[-1]

    def text(self, field: int) -> str:
        return self.content(field).decode(errors="replace")

    def texts(self, field: int) -> list[str]:
        return [content.decode(errors="replace") for content in self._contents.get(field, ())]

    def message(self, field: int) -> "Fields":
        return Fields(self.content(field))

    def messages(self, field: int) -> Iterator["Fields"]:
        return map(Fields, self._contents.get(field, ()))

    def mapping(self, field: int) -> dict[str, str]:
        return {entry.text(1): entry.text(2) for entry in self.messages(field)}


def _split(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        field, kind = tag >> 3, tag & 7
        if kind == _VARINT:
            value, at = _varint(message, at)
            yield field, value
        elif kind == _DELIMITED:
            length, start = _varint(message, at)
            at = start + length
            yield field, message[start:at]
        elif kind in _FIXED_WIDTHS:
            at += _FIXED_WIDTHS[kind]
        else:
            raise ProtocolError(f"field {field} has the unknown wire type {kind}")
    if at > len(message):
        raise ProtocolError("a message ends in the middle of a field")


def _varint(message: bytes, start: int) -> tuple[int, int]:
    """The number, and where the next thing starts."""
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ProtocolError("a message ends in the middle of a number")
