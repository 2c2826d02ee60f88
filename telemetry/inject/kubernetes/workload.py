"""Names a pod and its workload, from the pod alone, so that no other object need be readable."""

import re
import time

from telemetry.inject.kubernetes.objects import Metadata, Pod

WORKLOAD = "gputap.workload"

_BUILT_IN_KINDS = ("DaemonSet", "Job", "ReplicaSet", "ReplicationController", "StatefulSet")

# These make several Jobs or StatefulSets that work as one, and mark each pod with their own name.
_GROUP_LABELS = (
    "leaderworkerset.sigs.k8s.io/name",
    "jobset.sigs.k8s.io/jobset-name",
    "training.kubeflow.org/job-name",
)

_MADE_BY_RAY = re.compile(r"(.+)-raycluster-\w{5}")
_MINUTES_AT_2023 = 27_875_520


def pod_attributes(pod: Pod, container: str = "") -> dict[str, str]:
    """OpenTelemetry's resource attributes. What the pod does not say yet is left out."""
    metadata = pod.metadata
    owners = _owners(metadata)
    workload = _workload(metadata, owners)
    attributes = {
        "k8s.namespace.name": metadata.namespace,
        "k8s.pod.name": metadata.name,
        "k8s.pod.uid": metadata.uid,
        "k8s.node.name": pod.spec.node_name,
        "k8s.container.name": container,
        **{
            f"k8s.{kind.lower()}.name": name
            for kind, name in owners.items()
            if kind in (*_BUILT_IN_KINDS, "CronJob", "Deployment")
        },
        WORKLOAD: workload,
        "service.name": workload,  # A default: the process's own comes first.
    }
    return {key: value for key, value in attributes.items() if value}


def _workload(metadata: Metadata, owners: dict[str, str]) -> str:
    groups = [metadata.labels.get(label) for label in _GROUP_LABELS]
    names = [*groups, *reversed(owners.values()), metadata.generate_name.rstrip("-")]
    return next(filter(None, names), metadata.name)


def _owners(metadata: Metadata) -> dict[str, str]:
    """Names by kind, nearest first. An owner's owner shows in how the owner is named."""
    owner = next((each for each in metadata.owner_references if each.controller), None)
    if owner is None or owner.kind == "Node":
        return {}
    owners = {owner.kind: owner.name}
    if owner.kind == "ReplicaSet":
        for kind, label in (("Deployment", ""), ("Rollout", "rollouts-")):
            mark = metadata.labels.get(f"{label}pod-template-hash")
            if mark and owner.name.endswith(f"-{mark}"):
                owners[kind] = owner.name.removesuffix(f"-{mark}")
    elif owner.kind == "Job" and (cron_job := _cron_job_of(owner.name)):
        owners["CronJob"] = cron_job
    elif owner.kind == "RayCluster" and (ray_job := _MADE_BY_RAY.fullmatch(owner.name)):
        owners["RayJob"] = ray_job[1]
    return owners


def _cron_job_of(job: str) -> str | None:
    """A CronJob appends the minute since 1970 that it fired in. A date, as 20260131, is less."""
    match = re.fullmatch(r"(.+)-([0-9]{8})", job)
    tomorrow = time.time() / 60 + 24 * 60
    return match[1] if match and _MINUTES_AT_2023 <= int(match[2]) <= tomorrow else None
