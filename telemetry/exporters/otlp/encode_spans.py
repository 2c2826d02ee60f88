"""Encodes a trace straight to the bytes of an ExportTraceServiceRequest.

Protobuf allows fields in any order, and a span is cut where that is cheapest. Its head holds its
length, name and attributes, and is kept for the next like it. Its tail holds its ids and times, has
a fixed width, and is packed in one call.
"""

import struct
import zlib
from functools import lru_cache
from hashlib import blake2b

from telemetry.config import Limits
from telemetry.events import Event, Launch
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
_TAIL_WITH_MOMENTS = struct.Struct("<30sQcQcQ3sQ13sQ10s")
_BETWEEN_MOMENTS = _DISPATCH + _EVENT

_ID_MASK = 2**64 - 1
# Odd, so that multiplying by one spreads a number over all 64 bits and merges no two.
_MIX, _NEXT_TWIN = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F

# A head may be as long as a name, so their bytes are bounded as well as their number.
_MAX_HEADS, _MAX_HEAD_BYTES = 8192, 2**21

_Head = tuple[bytes, int]  # With a number that stands for its fields.


class _Heads(dict[object, _Head]):
    size = 0

    def keep(self, key: object, head: _Head) -> _Head:
        if len(self) >= _MAX_HEADS or self.size >= _MAX_HEAD_BYTES:
            self.clear()
            self.size = 0
        self[key] = head
        self.size += len(head[0])
        return head


@lru_cache(maxsize=1)
def _heads_under(limits: Limits) -> _Heads:
    return _Heads()


def encode_trace(trace: Trace) -> Part:
    trace_id, root_id = trace.ids
    trace_field = protobuf.delimited(1, trace_id)
    children, first_ns, last_ns = _encode_children(trace, trace_field, root_id)
    spans = _SCOPE
    if not trace.parent:
        root = span_fields.root(trace) + trace_field + _SPAN_ID + root_id
        spans += protobuf.delimited(2, root + struct.pack("<cQcQ", _START, first_ns, _END, last_ns))
    length = len(spans) + len(children)
    start = _resource(*trace.process.resource.items()) + protobuf.header(2, length) + spans
    body = protobuf.header(1, len(start) + len(children)) + start + children
    return Part(trace.process.instance_id, trace.spans, body)


def ids_of_child(trace: Trace, event: Event) -> tuple[bytes, bytes]:
    """The trace id and span id under which `encode_trace` exports one of the trace's events."""
    _, fingerprint = _head(trace, event, 0)
    span_id = (_seed(trace) + fingerprint + event.begin_ns * _MIX + event.end_ns) & _ID_MASK
    return trace.ids[0], span_id.to_bytes(8, "little")


def _encode_children(trace: Trace, trace_field: bytes, root_id: bytes) -> tuple[bytes, int, int]:
    """Also returns the times between which the root must lie to enclose them.

    The loop runs for every span, so the usual launch passes through it without a call to Python.
    """
    ids = trace_field + protobuf.delimited(4, root_id) + _SPAN_ID
    seed, collectives = _seed(trace), trace.collectives
    family = trace.parent and (trace.parent.launches, trace.parent.partial)
    heads, pack = _heads_under(trace.limits), _TAIL_WITH_MOMENTS.pack
    find_head = heads.get
    taken = {0, int.from_bytes(root_id, "little")}
    first_ns, last_ns = map(clamp, trace.interval_ns or (INT64_MAX, 0))
    pieces: list[bytes] = []
    for event in trace.events:
        begin, end = event.begin_ns, event.end_ns
        if type(event) is Launch:
            dispatch, complete = event.dispatch_ns, event.complete_ns
            name = event.name
            key = (
                name, event.kind, event.device_id, event.queue, event.weight, event.size,
                event.block_size, event.upper_bound, name in collectives,
                dispatch > 0, complete > 0, family,
            )  # fmt: skip
            head, fingerprint = find_head(key) or heads.keep(
                key, _head(trace, event, (dispatch > 0) + (complete > 0))
            )
        else:
            dispatch = complete = 0
            head, fingerprint = _head(trace, event, 0)

        span_id = (seed + fingerprint + begin * _MIX + end) & _ID_MASK
        while span_id in taken:
            span_id = (span_id + _NEXT_TWIN) & _ID_MASK
        taken.add(span_id)

        if 0 < dispatch <= begin <= end <= complete <= INT64_MAX:
            tail = pack(
                ids, span_id, _START, begin, _END, end,
                _EVENT, dispatch, _BETWEEN_MOMENTS, complete, _COMPLETE,
            )  # fmt: skip
        else:
            tail, dispatch, complete = _any_tail(ids, span_id, dispatch, begin, end, complete)
        if dispatch < first_ns:
            first_ns = dispatch
        if complete > last_ns:
            last_ns = complete
        pieces.append(head)
        pieces.append(tail)
    return b"".join(pieces), first_ns, last_ns


def _any_tail(
    ids: bytes, span_id: int, dispatch: int, begin: int, end: int, complete: int
) -> tuple[bytes, int, int]:
    """For times that are missing, out of order or out of range. With its first and last."""
    instants = [clamp(begin), clamp(max(begin, end))]
    tail = _TAIL.pack(ids, span_id, _START, instants[0], _END, instants[1])
    for instant, name in ((dispatch, _DISPATCH), (complete, _COMPLETE)):
        if instant > 0:
            instants.append(clamp(instant))
            tail += _MOMENT.pack(_EVENT, instants[-1], name)
    return tail, min(instants), max(instants)


def _head(trace: Trace, event: Event, moments: int) -> _Head:
    """The start of a span with that many span events."""
    if isinstance(event, Launch):
        is_collective = event.name in trace.collectives
        fields = own = span_fields.launch(event, is_collective, trace.limits)
        if trace.parent:  # What is said of the parent changes with time, and the id must not.
            fields = span_fields.launch(event, is_collective, trace.limits, trace.parent)
    else:
        fields = own = span_fields.call(event, trace.limits)
    length = len(fields) + _TAIL.size + moments * _MOMENT.size
    return protobuf.header(2, length) + fields, zlib.crc32(own)


def _seed(trace: Trace) -> int:
    return int.from_bytes(blake2b(trace.process.instance_id.encode(), digest_size=8).digest())


@lru_cache(maxsize=256)
def _resource(*attributes: tuple[str, str | int]) -> bytes:
    return protobuf.delimited(1, protobuf.attributes(1, dict(attributes)))
