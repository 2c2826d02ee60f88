"""Who a segment belongs to, as OpenTelemetry resource attributes."""

import os
import re
import uuid
from collections.abc import Collection, Mapping
from itertools import islice
from urllib.parse import unquote_to_bytes

from telemetry.collector.launchers import job_and_rank
from telemetry.collector.origin import Origin
from telemetry.events import Parent, Process
from telemetry.names import exportable
from telemetry.native_hook.readings import Identity

# The collector's own environment variables.
Surroundings = Mapping[bytes, bytes]

MAX_CLAIMED_ATTRIBUTES = 64

_OURS = ("service.name", "service.instance.id", "host.name", "process.pid")
# The keys, as labels, that say where a process runs.
_PLACE = re.compile(r"(k8s|host|container)_.*|gputap_workload|namespace|pod|container|node")

# W3C's. A version after 00 may add fields.
_TRACEPARENT = re.compile(
    rb"(?:00(?=.{53}$)|(?!00|ff)[0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(?:-.*)?"
)


def describe_process(
    identity: Identity, uid: int, surroundings: Surroundings, origin: Origin, to_unix_ns: int
) -> Process:
    entries = (entry.partition(b"=") for entry in identity.environment.split(b"\0"))
    variables = {name: value for name, _, value in entries}
    instance_id = origin.instance_id(identity.instance_id)
    executable, source = exportable(identity.executable), exportable(identity.source)
    operators, claimed = _declared_attributes(surroundings), _declared_attributes(variables)
    if container := variables.get(b"GPUTAP_CONTAINER"):
        claimed["k8s.container.name"] = exportable(container)
    if origin.attributes is not None:
        operators |= origin.attributes
        operators.setdefault("host.name", operators.get("k8s.node.name") or _host_name())
        claimed = _without_claims_to_a_place(claimed)
    if origin.is_guest:
        claimed = _without_doubles(claimed, {*operators, *_OURS})

    resource: dict[str, str | int] = {
        "service.name": "gputap-synthetic"
        if source == "synthetic"
        else f"unknown_service:{executable}",
        "host.name": exportable(identity.host),
        **job_and_rank(origin.variables | variables, identity.host, identity.parent_pid),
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
        tenant=origin.tenant,
    )


def describe_host(surroundings: Surroundings) -> dict[str, str | int]:
    """The resource of whole-device gauges. A service that is named here is the workload's."""
    declared = _declared_attributes(surroundings)
    return {
        "host.name": _host_name(),
        **{key: value for key, value in declared.items() if not key.startswith("service.")},
        "service.name": "gputap",
        # Several collectors may watch one GPU, and must not write into one series.
        "service.instance.id": str(uuid.uuid4()),
    }


def _host_name() -> str:
    return exportable(os.fsencode(os.uname().nodename))


def _as_label(key: str) -> str:
    """Backends that follow Prometheus cannot tell keys apart that are alike in this."""
    return "_".join(re.findall("[a-z0-9]+", key.lower()))


def _without_claims_to_a_place(claimed: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in claimed.items() if not _PLACE.fullmatch(_as_label(key))}


def _without_doubles(claimed: dict[str, str], known: Collection[str]) -> dict[str, str]:
    """A claim to `service_instance_id` must not stand in for `service.instance.id`."""
    labels = {*map(_as_label, known), "job", "instance"}
    return {k: value for k, value in claimed.items() if k in known or _as_label(k) not in labels}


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
