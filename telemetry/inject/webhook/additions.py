"""The containers and volumes that a traced pod gains."""

from itertools import count
from urllib.parse import quote

import msgspec

from telemetry.inject.kubernetes.objects import Pod
from telemetry.inject.kubernetes.selection import LEVEL, level_of
from telemetry.inject.kubernetes.workload import pod_attributes
from telemetry.inject.webhook import layout
from telemetry.inject.webhook.model import Json, Setup
from telemetry.inject.webhook.switch import Switch

PROGRAM = "telemetry.cli.pod"
LIBRARY_VOLUME = "gputap-lib"
SEGMENT_VOLUME = "gputap-segments"
_FACT_VOLUME = "gputap-pod"

_PORT_NAME = "gputap-metrics"
# Not 9464, where a workload's own OpenTelemetry SDK listens: the sidecar would be there first.
_PORT = 29464
_USER = 65532

# Unknown at admission, so the kubelet fills them in.
_LATE_ATTRIBUTES = {
    "k8s.pod.name": ("K8S_POD_NAME", "metadata.name"),
    "k8s.pod.uid": ("K8S_POD_UID", "metadata.uid"),
    "k8s.node.name": ("K8S_NODE_NAME", "spec.nodeName"),
}


def volumes(setup: Setup) -> list[Json]:
    level = {
        "path": layout.LEVEL_FILE,
        "fieldRef": {"fieldPath": f"metadata.annotations['{LEVEL}']"},
    }
    segments = {"medium": "Memory", "sizeLimit": f"{setup.segments_mib}Mi"}
    return [
        # In memory, since a disk's would count against the pod's ephemeral storage.
        {"name": LIBRARY_VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": "16Mi"}},
        {"name": SEGMENT_VOLUME, "emptyDir": segments},
        {"name": _FACT_VOLUME, "downwardAPI": {"items": [level]}},
        *setup.volumes,
    ]


def containers(pod: Pod, spec: Json, resources: Json, setup: Setup) -> list[Json]:
    """Init containers: one that copies the hooks, then the sidecar."""
    common = {
        "image": setup.image,
        "imagePullPolicy": setup.pull_policy,
        "resources": resources,
        "securityContext": _security_context(spec),
    }
    return [_deliverer(pod, setup) | common, _sidecar(pod, spec, setup) | common]


def _deliverer(pod: Pod, setup: Setup) -> Json:
    defaults = setup.policy.hook_variables | {
        "GPUTAP_DIR": layout.SEGMENTS,
        "GPUTAP_LEVEL": level_of(pod.metadata.annotations, setup.policy),
        "GPUTAP_PRIVATE": "false",
    }
    return {
        "name": "gputap-deliver",
        "command": ["python", "-m", PROGRAM, "deliver", layout.LIBRARIES],
        "args": [f"{name}={value}".replace("$", "$$") for name, value in defaults.items()],
        "volumeMounts": [{"name": LIBRARY_VOLUME, "mountPath": layout.LIBRARIES}],
    }


def _sidecar(pod: Pod, spec: Json, setup: Setup) -> Json:
    """It has no probe: a failing one would hold up the workload, or take it out of service."""
    port = _free_port(spec) if setup.scraped else None
    variables = {
        "GPUTAP_DIR": layout.SEGMENTS,
        "OTEL_RESOURCE_ATTRIBUTES": _attributes(pod, setup),
        **({"GPUTAP_LISTEN": f"[::]:{port}"} if port else {}),
    }
    fields = _LATE_ATTRIBUTES.values()
    return {
        "name": "gputap",
        "restartPolicy": "Always",
        "command": ["python", "-m", PROGRAM, "sidecar"],
        "args": [
            f"{layout.POD_FACTS}/{layout.LEVEL_FILE}",
            msgspec.json.encode(Switch.of(setup.policy)).decode(),
            str(setup.switch_interval_s),
            *setup.switch_urls,
        ],
        "env": [
            *({"name": name, "valueFrom": {"fieldRef": {"fieldPath": at}}} for name, at in fields),
            *(entry for entry in setup.env if entry["name"] not in variables),
            *({"name": name, "value": value} for name, value in variables.items()),
        ],
        "volumeMounts": [
            {"name": SEGMENT_VOLUME, "mountPath": layout.SEGMENTS},
            {"name": _FACT_VOLUME, "mountPath": layout.POD_FACTS, "readOnly": True},
            *setup.mounts,
        ],
        **({"ports": [{"name": _PORT_NAME, "containerPort": port}]} if port else {}),
    }


def _attributes(pod: Pod, setup: Setup) -> str:
    known = {key: quote(value, safe="") for key, value in pod_attributes(pod).items()}
    late = {key: f"$({name})" for key, (name, _) in _LATE_ATTRIBUTES.items()}
    pairs = [f"{key}={value}" for key, value in (known | late).items()]
    return ",".join(filter(None, [setup.resource_attributes.replace("$", "$$"), *pairs]))


def _free_port(spec: Json) -> int | None:
    """On the node's network, a port would keep a second pod off the node."""
    theirs = [*spec.get("initContainers", []), *spec["containers"]]
    taken = {port.get("containerPort") for each in theirs for port in each.get("ports", [])}
    return None if spec.get("hostNetwork") else next(n for n in count(_PORT) if n not in taken)


def _security_context(spec: Json) -> Json:
    """Pod Security's `restricted`. The user is the pod's, since a policy may have chosen it."""
    is_root = spec.get("securityContext", {}).get("runAsUser") == 0
    return {
        "runAsNonRoot": True,
        **({"runAsUser": _USER} if is_root else {}),
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
