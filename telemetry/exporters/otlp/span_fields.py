"""The name and attributes of each event's span, encoded. These names are public.

Weights, sizes and a parent's count keep changing, so they are left blank.
"""

from functools import lru_cache

from telemetry import protobuf
from telemetry.config import Limits
from telemetry.events import Launch, MemoryCall, Parent, QueueCall
from telemetry.exporters.otlp import key_values
from telemetry.exporters.traces import Trace
from telemetry.names import short_name
from telemetry.native_hook.span_writer import Blank, Piece

_KIND_INTERNAL = protobuf.integer(6, 1)
# The span is sampled, and its parent is known not to be remote.
_FLAGS = protobuf.fixed32(16, 0x101)
_LINK_FLAGS = protobuf.fixed32(6, 0x301)  # To a span that is known to be remote, and is sampled.
_STATUS_UNSET = protobuf.delimited(15, b"")
_STATUS_ERROR = protobuf.delimited(15, protobuf.integer(3, 2))


def root(trace: Trace) -> bytes:
    """A job's span is only linked to, since a long job's children would not fit one trace."""
    attributes, links = trace.attributes, b""
    if job := trace.process.started_under:
        # Not every backend can search by a link.
        attributes = attributes | {"gputap.link.trace_id": job.trace_id.hex()}
        link = protobuf.delimited(1, job.trace_id) + protobuf.delimited(2, job.span_id)
        links = protobuf.delimited(13, link + _LINK_FLAGS)
    ((_, fields),) = _named(trace.name, attributes, trace.limits)
    return fields + links


def launch(
    event: Launch, is_collective: bool, limits: Limits, parent: Parent | None = None
) -> list[Piece]:
    kind, name = event.kind, event.name
    attributes: dict[str, str | int]
    if kind == "kernel":
        title, attributes = short_name(name), {"gputap.kernel.name": name}
    elif kind == "fill":
        title, attributes = kind, {}
    else:
        key = "gputap.graph.id" if kind == "graph" else "gputap.copy.direction"
        title, attributes = f"{kind} {name}", {key: name}
    attributes["hw.id"] = event.device_id
    attributes["gputap.queue.id"] = event.queue or ""
    attributes["gputap.sample.weight"] = Blank.WEIGHT if event.weight else ""
    if kind == "kernel":
        attributes["gputap.kernel.blocks"] = Blank.SIZE if event.size else ""
        attributes["gputap.kernel.block_size"] = event.block_size or ""
        attributes["gputap.kernel.collective"] = is_collective or ""
    elif kind != "graph":
        attributes[f"gputap.{kind}.size"] = Blank.SIZE if event.size else ""
    attributes["gputap.shared.upper_bound"] = event.upper_bound or ""
    if parent:
        attributes["gputap.parent.launches"] = Blank.PARENT_LAUNCHES
        attributes["gputap.parent.partial"] = parent.partial
    return _named(title, attributes, limits)


def call(event: MemoryCall | QueueCall, limits: Limits) -> list[Piece]:
    if isinstance(event, QueueCall):
        queue: key_values.Attributes = {"hw.id": event.device_id, "gputap.queue.id": event.queue}
        return _named(f"{event.action} queue", queue, limits)
    has_size = event.bytes or event.action in ("alloc", "free")
    memory: key_values.Attributes = {
        "hw.id": event.device_id,
        "gputap.memory.kind": event.kind,
        "gputap.memory.size": Blank.SIZE if has_size else "",
        "gputap.memory.properties": ",".join(event.properties),
        "error.type": event.error or "",
    }
    return _named(f"{event.action} {event.kind}", memory, limits)


def _named(name: str, attributes: key_values.Attributes, limits: Limits) -> list[Piece]:
    """An empty string stands for an attribute that does not apply. Those beyond the limit on
    their number are dropped from the end.
    """
    given = [(key, value) for key, value in attributes.items() if value != ""]
    kept = given[: limits.attribute_count]
    pieces: list[Piece] = []
    ready = _name(name)
    for key, value in kept:
        if isinstance(value, Blank):
            pieces += (Blank.NONE, ready), (value, protobuf.text(1, key))
            ready = b""
        else:
            ready += _attribute(key, value, limits.attribute_length)
    if dropped := len(given) - len(kept):
        ready += protobuf.integer(10, dropped)
    ready += _STATUS_ERROR if attributes.get("error.type") else _STATUS_UNSET
    return [*pieces, (Blank.NONE, ready)]


@lru_cache(maxsize=1024)
def _name(name: str) -> bytes:
    return protobuf.text(5, name) + _KIND_INTERNAL + _FLAGS


# Typed, or True would be taken for 1.
@lru_cache(maxsize=2048, typed=True)
def _attribute(key: str, value: str | float, length: int | None) -> bytes:
    return key_values.attribute(9, key, value[:length] if isinstance(value, str) else value)
