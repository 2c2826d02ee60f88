"""Fills in forms to make OTLP spans. See spans.h."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from telemetry.native_hook.bindings import ffi, reader_library
from telemetry.native_hook.layouts import layout_of

_native = reader_library()
_uncleared = ffi.new_allocator(should_clear_after_alloc=False)

_FORM = layout_of("struct gt_span_form", "fingerprint pieces")
_PIECE = layout_of("struct gt_span_piece", "bytes blank")

VALUES: struct.Struct = layout_of(
    "struct gt_span_values", "dispatch_ns begin_ns end_ns complete_ns weight size"
)


class Blank(IntEnum):
    NONE = _native.GT_NO_BLANK
    WEIGHT = _native.GT_BLANK_WEIGHT
    SIZE = _native.GT_BLANK_SIZE
    PARENT_LAUNCHES = _native.GT_BLANK_PARENT_LAUNCHES


Piece = tuple[Blank, bytes]


def form_of(pieces: Sequence[Piece], fingerprint: int) -> bytes:
    packed = [_PIECE.pack(len(content), blank) + content for blank, content in pieces]
    return _FORM.pack(fingerprint, len(pieces)) + b"".join(packed)


def span_id(seed: int, values: bytes, form: bytes) -> bytes:
    return int(_native.gt_spans_id(seed, values + form)).to_bytes(8, "little")


def write_spans(
    values_and_forms: Sequence[bytes],
    ids: tuple[bytes, bytes],
    seed: int,
    parent_launches: int,
    interval_ns: tuple[int, int],
) -> tuple[bytes, int, int]:
    """`ids` are the trace's and the parent's. Also returns the interval, widened to hold them."""
    given, count = b"".join(values_and_forms), len(values_and_forms) // 2
    siblings: Any = ffi.new("struct gt_siblings *", (*ids, seed, parent_launches, *interval_ns))
    taken = ffi.new("uint64_t[]", 2 * count + 2)
    output = _uncleared("char[]", len(given) + count * _native.GT_MOST_ADDED_BYTES)
    length = _native.gt_spans_write(siblings, given, count, taken, len(taken), output)
    return ffi.buffer(output, length)[:], siblings.first_ns, siblings.last_ns
