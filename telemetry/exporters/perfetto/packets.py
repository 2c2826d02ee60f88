"""As much of Perfetto's track events as we need. Numbers are those of perfetto_trace.proto."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import count
from typing import BinaryIO

from telemetry.protobuf import delimited, header, integer, text, varint

Details = Mapping[str, str | int]

_SLICE_BEGIN, _SLICE_END, _INSTANT, _COUNTER = (integer(9, kind) for kind in (1, 2, 3, 4))
_REALTIME = 1
_STATE_CLEARED, _NEEDS_STATE = 1, 2
_SEQUENCE = integer(10, 1)
_IN_SEQUENCE = _SEQUENCE + integer(13, _NEEDS_STATE)
_BYTES = integer(3, 3)
_IN_OUR_ORDER = integer(11, 3)
_LARGEST, _TIMESTAMP_BYTES = 2**63 - 1, 9
# Past this many, names are spelt out each time rather than remembered.
_MOST_NAMES = 100_000


class Packets:
    """Instants are Unix nanoseconds. On one track, slices must not overlap."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._tracks = count(1)
        self._event_names: dict[str, bytes] = {}
        self._detail_names: dict[str, bytes] = {}
        clock = delimited(1, integer(1, _REALTIME) + integer(2, 0))
        self._write(delimited(6, clock + integer(2, _REALTIME)) + _SEQUENCE)
        defaults = delimited(59, integer(58, _REALTIME))
        self._write(defaults + _SEQUENCE + integer(13, _STATE_CLEARED))

    def process_track(self, pid: int, name: str) -> int:
        return self._track(delimited(3, integer(1, pid) + text(6, name)))

    def track(self, name: str, parent: int = 0, rank: int = 0, *, of_bytes: bool = False) -> int:
        """Children are in order of `rank`. With `of_bytes`, it is a counter."""
        place = integer(5, parent) + integer(12, min(rank, 2**31 - 1)) if parent else b""
        return self._track(text(2, name) + place + (delimited(8, _BYTES) if of_bytes else b""))

    def slice(self, track: int, name: str, begin_ns: int, end_ns: int, details: Details) -> None:
        self._event(track, begin_ns, _SLICE_BEGIN + self._described(name, details))
        self._event(track, end_ns, _SLICE_END)

    def instant(self, track: int, name: str, time_ns: int, details: Details) -> None:
        self._event(track, time_ns, _INSTANT + self._described(name, details))

    def counter(self, track: int, time_ns: int, value: int) -> None:
        self._event(track, time_ns, _COUNTER + integer(30, _in_range(value)))

    def _track(self, fields: bytes) -> int:
        uuid = next(self._tracks)
        self._write(delimited(60, integer(1, uuid) + fields + _IN_OUR_ORDER) + _SEQUENCE)
        return uuid

    def _described(self, name: str, details: Details) -> bytes:
        fields = self._event_names.get(name) or self._introduce_event(name)
        for key, value in details.items():
            label = self._detail_names.get(key) or self._introduce_detail(key)
            fields += _detail(label, value)
        return fields

    def _introduce_event(self, name: str) -> bytes:
        if len(self._event_names) >= _MOST_NAMES:
            return text(23, name)
        self._event_names[name] = integer(10, self._intern(2, len(self._event_names) + 1, name))
        return self._event_names[name]

    def _introduce_detail(self, key: str) -> bytes:
        self._detail_names[key] = integer(1, self._intern(3, len(self._detail_names) + 1, key))
        return self._detail_names[key]

    def _intern(self, table: int, number: int, name: str) -> int:
        entry = delimited(table, integer(1, number) + text(2, name))
        self._write(delimited(12, entry) + _IN_SEQUENCE)
        return number

    def _event(self, track: int, time_ns: int, fields: bytes) -> None:
        before, after = _around(track, len(fields))
        self._file.write(b"".join((before, _timestamp(_in_range(time_ns)), after, fields)))

    def _write(self, packet: bytes) -> None:
        self._file.write(delimited(1, packet))


@lru_cache(maxsize=1024)
def _detail(label: bytes, value: str | int) -> bytes:
    content = text(6, value) if isinstance(value, str) else integer(4, _in_range(value))
    return delimited(4, label + content)


@lru_cache(maxsize=1024)
def _around(track: int, field_bytes: int) -> tuple[bytes, bytes]:
    """An event's packet up to its timestamp, and from there to its own fields."""
    tag, on_track = varint(8 << 3), integer(11, track)
    after = _IN_SEQUENCE + header(11, len(on_track) + field_bytes) + on_track
    return header(1, len(tag) + _TIMESTAMP_BYTES + len(after) + field_bytes) + tag, after


def _timestamp(ns: int) -> bytes:
    """A varint of fixed width. Its upper part seldom changes."""
    low = ns & 0x7F | ns << 1 & 0x7F00 | ns << 2 & 0x7F0000 | ns << 3 & 0x7F000000 | 0x80808080
    return low.to_bytes(4, "little") + _upper_part(ns >> 28)


@lru_cache(maxsize=16)
def _upper_part(value: int) -> bytes:
    return bytes([*(value >> shift & 0x7F | 0x80 for shift in (0, 7, 14, 21)), value >> 28])


def _in_range(value: int) -> int:
    return value if 0 <= value <= _LARGEST else min(max(value, 0), _LARGEST)
