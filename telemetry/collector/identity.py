"""Who a segment belongs to, as OpenTelemetry resource attributes."""

import os
import re
import uuid
from collections.abc import Mapping
from itertools import islice
from urllib.parse import unquote_to_bytes

from telemetry.collector.launchers import job_and_rank
from telemetry.events import Parent, Process
from telemetry.names import exportable
from telemetry.native_hook.readings import Identity

# The collector's own environment variables.
Surroundings = Mapping[bytes, bytes]

MAX_CLAIMED_ATTRIBUTES = 64

# W3C's. A version after 00 may add fields.
_TRACEPARENT = re.compile(
    rb"(?:00(?=.{53}$)|(?!00|ff)[0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(?:-.*)?"
)


def describe_process(
    identity: Identity, uid: int, surroundings: Surroundings, to_unix_ns: int
) -> Process:
    entries = (entry.partition(b"=") for entry in identity.environment.split(b"\0"))
    variables = {name: value for name, _, value in entries}
    instance_id = str(uuid.UUID(bytes=identity.instance_id))
    executable, source = exportable(identity.executable), exportable(identity.source)
    operators, claimed = _declared_attributes(surroundings), _declared_attributes(variables)

    resource: dict[str, str | int] = {
        "service.name": "gputap-synthetic"
        if source == "synthetic"
        else f"unknown_service:{executable}",
        "host.name": exportable(identity.host),
        **job_and_rank(variables, identity.host, identity.parent_pid),
        **claimed,
        # A process names its own service, but cannot contradict the operator on where it runs.
        **{
            key: value
            for key, value in operators.items()
            if not (key.startswith("service.") and key in claimed)
        },
        "service.instance.id": instance_id,
        "process.pid": identity.pid,
        "process.parent_pid": identity.parent_pid,
        "process.executable.name": executable,
    }
    return Process(
        instance_id=instance_id,
        source=source,
        pid=identity.pid,
        uid=uid,
        executable=executable,
        started_ns=identity.started_ns + to_unix_ns,
        resource=resource,
        started_under=_sampled_span(variables.get(b"TRACEPARENT", b"")),
    )


def describe_host(surroundings: Surroundings) -> dict[str, str | int]:
    """The resource of whole-device gauges. A service that is named here is the workload's."""
    declared = _declared_attributes(surroundings)
    return {
        "host.name": exportable(os.fsencode(os.uname().nodename)),
        **{key: value for key, value in declared.items() if not key.startswith("service.")},
        "service.name": "gputap",
        # Several collectors may watch one GPU, and must not write into one series.
        "service.instance.id": str(uuid.uuid4()),
    }


def _sampled_span(traceparent: bytes) -> Parent | None:
    if not (match := _TRACEPARENT.fullmatch(traceparent.strip())):
        return None
    trace_id, span_id, flags = (bytes.fromhex(field.decode()) for field in match.groups())
    return Parent(trace_id, span_id) if any(trace_id) and any(span_id) and flags[0] & 1 else None


def _declared_attributes(variables: Mapping[bytes, bytes]) -> dict[str, str]:
    listed = variables.get(b"OTEL_RESOURCE_ATTRIBUTES", b"").split(b",")
    pairs = [pair.partition(b"=") for pair in listed if pair.strip()]
    # The specification discards the whole variable if any part of it is wrong.
    if not all(key.strip() and equals for key, equals, _ in pairs):
        pairs = []
    attributes = {
        exportable(unquote_to_bytes(key.strip())): exportable(unquote_to_bytes(value.strip()))
        for key, _, value in islice(pairs, MAX_CLAIMED_ATTRIBUTES)
    }
    if service_name := variables.get(b"OTEL_SERVICE_NAME"):
        attributes["service.name"] = exportable(service_name)
    return attributes
