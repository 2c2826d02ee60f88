"""Encodes a trace straight to the bytes of an ExportTraceServiceRequest.

Workloads repeat a few sorts of event, with new times and sizes. Each sort is encoded once, as a
form with blanks, which native code fills in.
"""

import struct
import zlib
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from telemetry import protobuf
from telemetry.config import Limits
from telemetry.events import Event, Launch, MemoryCall
from telemetry.exporters.otlp import key_values, span_fields, wire
from telemetry.exporters.otlp.wire import INT64_MAX, Part, clamp
from telemetry.exporters.traces import Trace
from telemetry.native_hook.span_writer import form_of, pack_values, span_id, write_spans

_START, _END = protobuf.fixed64_tag(7), protobuf.fixed64_tag(8)

# A form may be as long as a name, so their bytes are bounded as well as their number.
_MAX_FORMS, _MAX_FORM_BYTES = 8192, 2**21


class _Forms(dict[object, bytes]):
    size = 0

    def keep(self, key: object, form: bytes) -> bytes:
        if len(self) >= _MAX_FORMS or self.size >= _MAX_FORM_BYTES:
            self.clear()
            self.size = 0
        self[key] = form
        self.size += len(form)
        return form


@lru_cache(maxsize=1)
def _forms_under(limits: Limits) -> _Forms:
    return _Forms()


def encode_trace(trace: Trace) -> Part:
    trace_id, root_id = ids = trace.ids
    first_ns, last_ns = trace.interval_ns or (INT64_MAX, 0)
    children, first_ns, last_ns = write_spans(
        *_values_and_forms(trace, trace.events),
        ids,
        _seed(trace.process.instance_id),
        clamp(trace.parent.launches) if trace.parent else 0,
        (clamp(first_ns), clamp(last_ns)),
    )
    spans = wire.SCOPE
    if not trace.parent:
        root = span_fields.root(trace) + protobuf.delimited(1, trace_id)
        root += protobuf.delimited(2, root_id)
        spans += protobuf.delimited(2, root + struct.pack("<cQcQ", _START, first_ns, _END, last_ns))
    length = len(spans) + len(children)
    start = _resource(*trace.process.resource.items()) + protobuf.header(2, length) + spans
    body = b"".join((protobuf.header(1, len(start) + len(children)), start, children))
    return Part(trace.process.instance_id, trace.spans, body)


def ids_of_child(trace: Trace, event: Event) -> tuple[bytes, bytes]:
    """The trace id and span id under which `encode_trace` exports one of the trace's events."""
    values, form = _values_and_forms(trace, [event])
    return trace.ids[0], span_id(_seed(trace.process.instance_id), values, form)


def _values_and_forms(trace: Trace, events: Iterable[Event]) -> tuple[bytes, bytes]:
    """The loop runs for every span, so the usual one passes through it without a call to Python."""
    collectives, partial = trace.collectives, trace.parent and trace.parent.partial
    forms = _forms_under(trace.limits)
    find_form = forms.get
    values: list[int] = []
    found: list[bytes] = []
    key: tuple[object, ...]
    for event in events:
        if isinstance(event, Launch):
            name, weight, size = event.name, event.weight, event.size
            dispatch, complete = event.dispatch_ns, event.complete_ns
            key = name, event.kind, event.device_id, event.queue, event.block_size, partial
            # Hashing the key is the dearest step, so the usual one is short.
            if event.upper_bound or not weight or not size or name in collectives:
                key += event.upper_bound, not weight, not size, name in collectives
        elif isinstance(event, MemoryCall):
            dispatch, complete, weight, size = 0, 0, 0, event.bytes
            key = event.action, event.device_id, event.kind, event.properties, event.error, not size
        else:
            dispatch = complete = weight = size = 0
            key = event.action, event.device_id, event.queue
        values += dispatch, event.begin_ns, event.end_ns, complete, weight, size
        found.append(find_form(key) or forms.keep(key, _form(trace, event)))
    try:
        return pack_values(values), b"".join(found)
    except struct.error:
        return pack_values([*map(clamp, values)]), b"".join(found)


def _form(trace: Trace, event: Event) -> bytes:
    if isinstance(event, Launch):
        is_collective = event.name in trace.collectives
        pieces = own = span_fields.launch(event, is_collective, trace.limits)
        if trace.parent:  # What is said of the parent changes with time, and the id must not.
            pieces = span_fields.launch(event, is_collective, trace.limits, trace.parent)
    else:
        pieces = own = span_fields.call(event, trace.limits)
    return form_of(pieces, zlib.crc32(b"".join(content for _, content in own)))


@lru_cache(maxsize=256)
def _seed(instance_id: str) -> int:
    return int.from_bytes(blake2b(instance_id.encode(), digest_size=8).digest())


@lru_cache(maxsize=256)
def _resource(*attributes: tuple[str, str | int]) -> bytes:
    return protobuf.delimited(1, key_values.attributes(1, dict(attributes)))
