"""Puts requests through an Endpoint alone."""

import math
from itertools import pairwise

import trio

from telemetry.config import Target
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.exporters.otlp.endpoint import Endpoint
from telemetry.exporters.otlp.health import Health
from telemetry.exporters.otlp.wire import Part
from telemetry.exporters.traces import EveryEvent
from tests.export.batches import batch, launch
from tests.export.receiver import REQUESTS

TEN_POINTS = [Part("p", 10, b"body")]


def endpoint_at(url, signal="metrics", closing=False, delivery=None, **fields):
    if fields.get("protocol") != "grpc":
        url += "/v1/" + signal.replace("spans", "traces")
    # A virtual clock would jump to any timeout while the bytes are on their way.
    target = Target(url, 60, **{"timeout_s": math.inf} | fields)
    event = trio.Event()
    if closing:
        event.set()
    return Endpoint(signal, target, Health(delivery or Delivery(target.origin)), event)


async def deliver(url, parts=TEN_POINTS, **options):
    """Returns how many items were rejected."""
    async with endpoint_at(url, **options) as endpoint:
        return await endpoint.deliver(parts)


def waits(receiver):
    return [after.time - before.time for before, after in pairwise(receiver.requests)]


def some_spans(count, name="gemm"):
    """One part, with the traces of `count` kernels."""
    events = [launch(ns, name=name) for ns in range(count)]
    parts = [encode_trace(trace) for trace in EveryEvent().add(batch(events=events, ended=True))]
    return Part("p", sum(part.items for part in parts), b"".join(part.body for part in parts))


def log_records(body):
    return [
        record
        for resource in REQUESTS["logs"].FromString(body).resource_logs
        for scope in resource.scope_logs
        for record in scope.log_records
    ]
