"""Encodes a trace straight to the bytes of an ExportTraceServiceRequest.

Protobuf allows fields in any order. So a span is a cached head, which holds its length, name and
attributes, and a tail of fixed width, which holds its ids and times and is packed in one call.
"""

import struct
import zlib
from functools import lru_cache
from hashlib import blake2b

from msgspec.structs import replace

from telemetry.events import Event, Launch, WorkKind
from telemetry.exporters.otlp import protobuf, span_fields, wire
from telemetry.exporters.otlp.wire import INT64_MAX, Part, clamp
from telemetry.exporters.traces import Trace

_SCOPE = protobuf.delimited(
    1, protobuf.text(1, wire.SCOPE_NAME) + protobuf.text(2, wire.SCOPE_VERSION)
)
_SPAN_ID = protobuf.header(2, 8)
_START, _END = protobuf.fixed64_tag(7), protobuf.fixed64_tag(8)

# A span event is _EVENT, its time and its name. Both names are eight letters long.
_DISPATCH, _COMPLETE = protobuf.text(2, "dispatch"), protobuf.text(2, "complete")
_EVENT = protobuf.header(11, 9 + len(_DISPATCH)) + protobuf.fixed64_tag(1)
_MOMENT = struct.Struct("<3sQ10s")

# The trace's id, the parent's and _SPAN_ID; the span's id, start and end; then its span events.
_TAIL = struct.Struct("<30sQcQcQ")
_TAIL_WITH_MOMENTS = struct.Struct("<30sQcQcQ3sQ10s3sQ10s")

_MARK = b"\xff" * 18
_ID_MASK = 2**64 - 1
# Odd, so that multiplying by one spreads a time over all 64 bits and merges no two.
_MIX_BEGIN, _MIX_END = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F


def ids_of_child(trace: Trace, event: Event) -> tuple[bytes, bytes]:
    """The trace id and span id under which `encode_trace` exports one of the trace's events."""
    children, _, _ = _encode_children(replace(trace, events=[event]), _MARK, bytes(8))
    at = children.rindex(_MARK) + 30
    return trace.ids[0], children[at : at + 8]


def encode_trace(trace: Trace) -> Part:
    instance_id = trace.process.instance_id
    trace_id, root_id = trace.ids
    trace_field = protobuf.delimited(1, trace_id)
    children, first_ns, last_ns = _encode_children(trace, trace_field, root_id)
    root = span_fields.named(trace.name, trace.attributes) + trace_field + _SPAN_ID + root_id
    root += struct.pack("<cQcQ", _START, first_ns, _END, last_ns)
    resource = protobuf.delimited(1, protobuf.attributes(1, trace.process.resource))
    scope_spans = protobuf.delimited(2, _SCOPE + protobuf.delimited(2, root) + children)
    return Part(instance_id, trace.spans, protobuf.delimited(1, resource + scope_spans))


def _encode_children(trace: Trace, trace_field: bytes, root_id: bytes) -> tuple[bytes, int, int]:
    """Also returns the times between which the root must lie to enclose them."""
    ids = trace_field + protobuf.delimited(4, root_id) + _SPAN_ID
    seed = int.from_bytes(blake2b(trace.process.instance_id.encode(), digest_size=8).digest())
    taken = {0, int.from_bytes(root_id, "little")}
    instants = [clamp(ns) for ns in trace.interval_ns or ()]
    pieces: list[bytes] = []
    for event in trace.events:
        begin, end = event.begin_ns, event.end_ns
        if isinstance(event, Launch):
            dispatch, complete = event.dispatch_ns, event.complete_ns
            head, fingerprint = _launch_head(
                event.kind,
                event.name,
                event.device_id,
                event.queue,
                event.weight,
                event.size,
                event.block_size,
                event.name in trace.collectives,
                event.upper_bound,
                (dispatch > 0) + (complete > 0),
            )
        else:
            dispatch = complete = 0
            head, fingerprint = _head(span_fields.call(event), 0)

        span_id = (seed + fingerprint + begin * _MIX_BEGIN + end * _MIX_END) & _ID_MASK
        while span_id in taken:
            span_id = (span_id + _MIX_BEGIN) & _ID_MASK
        taken.add(span_id)

        if 0 < dispatch <= begin <= end <= complete <= INT64_MAX:
            tail = _TAIL_WITH_MOMENTS.pack(
                ids, span_id, _START, begin, _END, end,
                _EVENT, dispatch, _DISPATCH, _EVENT, complete, _COMPLETE,
            )  # fmt: skip
            instants += dispatch, complete
        else:
            begin, end = clamp(begin), clamp(max(begin, end))
            tail = _TAIL.pack(ids, span_id, _START, begin, _END, end)
            instants += begin, end
            for instant, name in ((dispatch, _DISPATCH), (complete, _COMPLETE)):
                if instant > 0:
                    tail += _MOMENT.pack(_EVENT, clamp(instant), name)
                    instants.append(clamp(instant))
        pieces += head, tail
    return b"".join(pieces), min(instants), max(instants)


@lru_cache(maxsize=2048)
def _launch_head(
    kind: WorkKind,
    name: str,
    device_id: str,
    queue: int,
    weight: int,
    size: int,
    block_size: int,
    is_collective: bool,
    is_upper_bound: bool,
    moments: int,
) -> tuple[bytes, int]:
    fields = span_fields.launch(kind, name, device_id, queue, weight, size, block_size)
    if is_collective and kind == "kernel":
        fields += span_fields.COLLECTIVE
    if is_upper_bound:
        fields += span_fields.UPPER_BOUND
    return _head(fields, moments)


def _head(fields: bytes, moments: int) -> tuple[bytes, int]:
    """The start of a span with that many span events, and a number that depends on its fields."""
    length = len(fields) + _TAIL.size + moments * _MOMENT.size
    return protobuf.header(2, length) + fields, zlib.crc32(fields)
