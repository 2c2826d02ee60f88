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
_VALUES = "struct gt_span_values[]"


class Blank(IntEnum):
    NONE = _native.GT_NO_BLANK
    WEIGHT = _native.GT_BLANK_WEIGHT
    SIZE = _native.GT_BLANK_SIZE
    PARENT_LAUNCHES = _native.GT_BLANK_PARENT_LAUNCHES


Piece = tuple[Blank, bytes]


def form_of(pieces: Sequence[Piece], fingerprint: int) -> bytes:
    packed = [_PIECE.pack(len(content), blank) + content for blank, content in pieces]
    return _FORM.pack(fingerprint, len(pieces)) + b"".join(packed)


def pack_values(values: Sequence[int]) -> bytes:
    """The fields of each span's `gt_span_values` in turn. Raises struct.error if one is too big."""
    return struct.pack(f"{len(values)}l", *values)  # As wide as "q", and quicker to convert.


def span_id(seed: int, values: bytes, form: bytes) -> bytes:
    number: int = _native.gt_spans_id(seed, ffi.from_buffer(_VALUES, values), form)
    return number.to_bytes(8, "little")


def write_spans(
    values: bytes,
    forms: bytes,
    ids: tuple[bytes, bytes],
    seed: int,
    parent_launches: int,
    interval_ns: tuple[int, int],
) -> tuple[memoryview, int, int]:
    """`ids` are the trace's and the parent's. Also returns the interval, widened to hold them."""
    spans = ffi.from_buffer(_VALUES, values)
    count = len(spans)
    siblings: Any = ffi.new("struct gt_siblings *", (*ids, seed, parent_launches, *interval_ns))
    taken = ffi.new("uint64_t[]", 2 * count + 2)
    output = _uncleared("char[]", len(forms) + count * _native.GT_MOST_ADDED_BYTES)
    length = _native.gt_spans_write(siblings, spans, forms, count, taken, len(taken), output)
    return memoryview(ffi.buffer(output, length)), siblings.first_ns, siblings.last_ns
