"""Format 1: a line that names it, and then frames. Each is whole by itself, so a cut loses one.

A frame is a zlib stream of JSON and one of records, after their two lengths and their CRC-32. Later
releases may add fields with defaults; anything else needs a new version, and a reader for this one.
"""

import struct
import zlib
from typing import Any

import msgspec
from msgspec import Struct

from telemetry.events import WorkKind
from telemetry.native_hook.tape import RECORD_BYTES

MAGIC = b"gputap recording "
VERSION = 1
HEADING = struct.Struct("<III")
MAX_JSON_BYTES = 16 << 20
MAX_RECORDS = 32768

# A writer pads what compresses better than this, so a small file can never ask for much.
_MAX_EXPANSION = 64


class Start(Struct, frozen=True, tag="start"):
    title: str
    host: str
    started_ns: int
    release: str  # Of gputap.


class Words(Struct, frozen=True, tag="words"):
    """More of a process's names and keys. Its steps give them by number, counting from 0."""

    process: int
    words: list[str]


class Step(Struct, frozen=True, omit_defaults=True, tag="step"):
    """A process's next batch. The frame's records are its events."""

    process: int
    patch: dict[int, Any] = {}  # See patches.py.
    ops: dict[int, tuple[WorkKind, int, int]] = {}  # New ones: kind, name and device id.
    device_ids: list[int] | None = None  # These two: None if they are as before.
    to_unix_ns: int | None = None
    has_more: bool = False  # The next step has more events of the same batch.


class End(Struct, frozen=True, tag="end"):
    ended_ns: int
    exit_status: int  # The command's, or minus the signal that ended it.


Frame = Start | Words | Step | End


class TooLargeError(Exception):
    """No writer of this format would have made it."""


def encode(frame: Frame, records: bytes = b"") -> bytes:
    # The same byte of every record together: most such runs are constant, or nearly.
    planes = b"".join(records[i::RECORD_BYTES] for i in range(RECORD_BYTES))
    first, second = _compress(msgspec.json.encode(frame)), _compress(planes)
    return HEADING.pack(len(first), len(second), zlib.crc32(first + second)) + first + second


def _compress(data: bytes) -> bytes:
    return data and zlib.compress(data, 1).ljust(len(data) // _MAX_EXPANSION + 1, b"\0")


def expand(data: bytes, most_bytes: int) -> bytes:
    """Raises TooLargeError, and zlib.error if it is damaged."""
    most_bytes = min(most_bytes, len(data) * _MAX_EXPANSION)
    inflater = zlib.decompressobj()
    expanded = inflater.decompress(data, most_bytes + 1)
    if len(expanded) > most_bytes:
        raise TooLargeError
    if not inflater.eof:
        raise zlib.error
    return expanded


def expand_records(data: bytes) -> bytes:
    planes = data and expand(data, MAX_RECORDS * RECORD_BYTES)
    count, records = len(planes) // RECORD_BYTES, bytearray(len(planes))
    for i in range(RECORD_BYTES):
        records[i::RECORD_BYTES] = planes[i * count : (i + 1) * count]
    return bytes(records)
