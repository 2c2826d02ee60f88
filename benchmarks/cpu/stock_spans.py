"""A trace by way of the stock SDK and its encoder: the peer of our encoder, and its reference.

It shares no code with ours but the ids and the shortening of names, which are made beforehand.
"""

from typing import NamedTuple

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import (
    Link,
    NonRecordingSpan,
    SpanContext,
    StatusCode,
    TraceFlags,
    set_span_in_context,
)

from gputap import __version__
from telemetry.events import Launch, QueueCall
from telemetry.exporters.otlp.encode_spans import ids_of_child
from telemetry.names import short_name


class Plan(NamedTuple):
    """The arguments for one span."""

    span_id: int
    name: str
    attributes: dict
    start_ns: int
    end_ns: int
    moments: list
    links: tuple = ()


def plan(trace):
    """The trace's id, and the plans of its root and children. In place of a root there may be the
    application's span, as a context.
    """
    children = [
        Plan(
            int.from_bytes(ids_of_child(trace, event)[1]),
            *_describe(event, trace.collectives),
            event.begin_ns,
            event.end_ns,
            _moments(event),
        )
        for event in trace.events
    ]
    trace_id, root_id = map(int.from_bytes, trace.ids)
    if parent := trace.parent:
        family = {
            "gputap.parent.launches": parent.launches,
            "gputap.parent.partial": parent.partial,
        }
        for child in children:
            child.attributes.update(family)
        context = SpanContext(trace_id, root_id, False, TraceFlags(1))
        return trace_id, set_span_in_context(NonRecordingSpan(context)), children
    instants = [*(trace.interval_ns or ())]
    for child in children:
        instants += child.start_ns, child.end_ns, *(ns for _, ns in child.moments)
    attributes, links = trace.attributes, ()
    if job := trace.process.started_under:
        attributes = attributes | {"gputap.link.trace_id": job.trace_id.hex()}
        ids = map(int.from_bytes, (job.trace_id, job.span_id))
        links = (Link(SpanContext(*ids, True, TraceFlags(1))),)
    root = Plan(root_id, trace.name, attributes, min(instants), max(instants), [], links)
    return trace_id, root, children


def _moments(event):
    if not isinstance(event, Launch):
        return []
    both = ("dispatch", event.dispatch_ns), ("complete", event.complete_ns)
    return [(name, ns) for name, ns in both if ns]


def _describe(event, collectives):
    """The name and attributes that the manual gives the event's span."""
    device = _known({"hw.id": event.device_id})
    if isinstance(event, QueueCall):
        return f"{event.action} queue", device | {"gputap.queue.id": event.queue}
    if not isinstance(event, Launch):
        memory = device | {"gputap.memory.kind": event.kind}
        if event.bytes or event.action in ("alloc", "free"):
            memory["gputap.memory.size"] = event.bytes
        rest = {"gputap.memory.properties": ",".join(event.properties), "error.type": event.error}
        return f"{event.action} {event.kind}", memory | _known(rest)
    common = device | {"gputap.queue.id": event.queue, "gputap.sample.weight": event.weight}
    match event.kind:
        case "kernel":
            name = short_name(event.name)
            own = {
                "gputap.kernel.name": event.name,
                **common,
                "gputap.kernel.blocks": event.size,
                "gputap.kernel.block_size": event.block_size,
                "gputap.kernel.collective": event.name in collectives,
            }
        case "graph":
            name, own = f"graph {event.name}", {"gputap.graph.id": event.name, **common}
        case "copy":
            name = f"copy {event.name}"
            own = {"gputap.copy.direction": event.name, **common, "gputap.copy.size": event.size}
        case "fill":
            name, own = "fill", {**common, "gputap.fill.size": event.size}
    return name, _known(own | {"gputap.shared.upper_bound": event.upper_bound})


def _known(attributes):
    return {key: value for key, value in attributes.items() if value}


class StockEncoder(IdGenerator, SpanProcessor):
    """Has no queue, thread or exporter, and draws no random ids: the least that the SDK can do."""

    def __init__(self, resource, attribute_length=None):
        limits = SpanLimits(max_span_attribute_length=attribute_length)
        provider = TracerProvider(
            ALWAYS_ON, Resource(resource), False, id_generator=self, span_limits=limits
        )
        provider.add_span_processor(self)
        self._tracer = provider.get_tracer("gputap", __version__)

    def generate_trace_id(self):
        return self._trace_id

    def generate_span_id(self):
        return self._span_id

    def on_end(self, span):
        self._ended.append(span)

    def encode(self, trace_id, root_plan, children):
        self._trace_id, self._ended = trace_id, []
        context = root_plan
        if isinstance(root_plan, Plan):
            root = self._start(root_plan, Context())
            context = set_span_in_context(root)
            root.end(root_plan.end_ns)
        for child in children:
            self._start(child, context).end(child.end_ns)
        return encode_spans(self._ended).SerializeToString()

    def _start(self, planned, context):
        self._span_id = planned.span_id
        span = self._tracer.start_span(
            planned.name,
            context,
            attributes=planned.attributes,
            links=planned.links,
            start_time=planned.start_ns,
        )
        for name, ns in planned.moments:
            span.add_event(name, timestamp=ns)
        if "error.type" in planned.attributes:
            span.set_status(StatusCode.ERROR)
        return span


def decoded(body):
    """Less the trace flags of spans and links, which OTLP has and the stock encoder omits."""
    request = ExportTraceServiceRequest.FromString(body)
    spans = request.resource_spans[0].scope_spans[0].spans
    for each in (*spans, *spans[0].links):
        each.flags &= ~0xFF
    return request
