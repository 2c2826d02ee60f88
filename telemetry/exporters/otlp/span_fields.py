"""The name and attributes of each event's span, encoded. These names are public.

Workloads repeat the same few launches, so each is encoded once.
"""

from functools import lru_cache

from telemetry.events import MemoryCall, QueueCall, WorkKind
from telemetry.exporters.otlp import protobuf
from telemetry.names import short_name

COLLECTIVE = protobuf.attributes(9, {"gputap.kernel.collective": True})
UPPER_BOUND = protobuf.attributes(9, {"gputap.shared.upper_bound": True})

_KIND_INTERNAL = protobuf.integer(6, 1)
_STATUS_CODE_ERROR = protobuf.integer(3, 2)


def named(name: str, attributes: protobuf.Attributes) -> bytes:
    """An empty string stands for an attribute that does not apply."""
    given = {key: value for key, value in attributes.items() if value != ""}
    return protobuf.text(5, name) + _KIND_INTERNAL + protobuf.attributes(9, given)


def launch(
    kind: WorkKind, name: str, device_id: str, queue: int, weight: int, size: int, block_size: int
) -> bytes:
    details = {"gputap.queue.id": queue, "gputap.sample.weight": weight}
    if kind == "kernel":
        details |= {"gputap.kernel.blocks": size, "gputap.kernel.block_size": block_size}
    elif kind != "graph":
        details[f"gputap.{kind}.size"] = size
    return _work(kind, name, device_id) + b"".join(
        _count(key, value) for key, value in details.items() if value
    )


@lru_cache(maxsize=1024)
def _work(kind: WorkKind, name: str, device_id: str) -> bytes:
    if kind == "kernel":
        return named(short_name(name), {"gputap.kernel.name": name, "hw.id": device_id})
    if kind == "fill":
        return named(kind, {"hw.id": device_id})
    key = "gputap.graph.id" if kind == "graph" else "gputap.copy.direction"
    return named(f"{kind} {name}", {key: name, "hw.id": device_id})


@lru_cache(maxsize=1024)
def _count(key: str, value: int) -> bytes:
    return protobuf.attributes(9, {key: value})


def call(event: MemoryCall | QueueCall) -> bytes:
    if isinstance(event, QueueCall):
        queue: protobuf.Attributes = {"hw.id": event.device_id, "gputap.queue.id": event.queue}
        return named(f"{event.action} queue", queue)
    has_size = event.bytes or event.action in ("alloc", "free")
    fields = named(
        f"{event.action} {event.kind}",
        {
            "hw.id": event.device_id,
            "gputap.memory.kind": event.kind,
            "gputap.memory.size": event.bytes if has_size else "",
            "gputap.memory.properties": ",".join(event.properties),
            "error.type": event.error or "",
        },
    )
    return fields + protobuf.delimited(15, _STATUS_CODE_ERROR) if event.error else fields
