"""Puts gputap into a pod, and takes it out again.

A pod may come with gputap in it already: the API server asks again after other webhooks, and
users copy running pods. So each is judged as it would be without, and then injected afresh.
"""

import hashlib
from copy import deepcopy

import msgspec

from telemetry.inject.kubernetes.objects import Pod
from telemetry.inject.webhook import additions, layout
from telemetry.inject.webhook.constraints import Constraints
from telemetry.inject.webhook.hindrances import SYSTEM_PRELOADS, check_container, check_pod
from telemetry.inject.webhook.model import Json, Setup
from telemetry.inject.webhook.resources import resources_for

TRACED = "gputap.io/traced"  # A label.
UNTRACED = "gputap.io/untraced"  # An annotation that says why.
_DIGEST = "gputap.io/injection"


def with_gputap(
    bare: Json, pod: Pod, names: list[str], constraints: Constraints, setup: Setup
) -> Json:
    """`pod` is `bare`, decoded. Raises UntraceableError."""
    result = deepcopy(bare)
    spec = result["spec"]
    ours = additions.containers(pod, spec, resources_for(spec, constraints, setup), setup)
    volumes = additions.volumes(setup)
    check_pod(spec, ours, volumes, setup)
    starters = spec.setdefault("initContainers", [])
    traced = [each for each in (*starters, *spec["containers"]) if each["name"] in names]
    mounts = [_hook(spec, container) for container in traced]

    # As late as can be, so that it ends before a service mesh's proxy, through which it sends.
    place = next((i for i, each in enumerate(starters) if each["name"] in names), len(starters))
    starters[place:place] = ours
    spec.setdefault("volumes", []).extend(volumes)
    digest = hashlib.sha256(msgspec.json.encode([ours, volumes, names, mounts])).hexdigest()
    result["metadata"].setdefault("labels", {})[TRACED] = "true"
    return annotated(result, _DIGEST, digest[:16])


def is_injected_alike(one: Json, other: Json) -> bool:
    """If so, what differs is another webhook's doing, such as a mirror's name in our image."""

    def marks(pod: Json) -> tuple[object, ...]:
        metadata, spec = pod["metadata"], pod["spec"]
        return (
            metadata.get("annotations", {}).get(_DIGEST),
            metadata.get("labels", {}).get(TRACED),
            sum(map(_is_ours, spec.get("initContainers", []))),
        )

    return marks(one) == marks(other)


def annotated(pod: Json, key: str, text: str) -> Json:
    annotations = pod["metadata"].get("annotations", {}) | {key: text}
    return pod | {"metadata": pod["metadata"] | {"annotations": annotations}}


def without_gputap(pod: Json) -> Json:
    """Our containers are known by their command, since a copy of a pod may lose its metadata."""
    bare = deepcopy(pod)
    metadata, spec = bare["metadata"], bare["spec"]
    for part, key in (("labels", TRACED), ("annotations", UNTRACED), ("annotations", _DIGEST)):
        if metadata.get(part, {}).pop(key, None) is not None and not metadata[part]:
            del metadata[part]
    ours = [each for each in spec.get("initContainers", []) if _is_ours(each)]
    # Others' volumes, such as the service account's, are mounted into our containers too.
    mounted = {mount["name"] for each in ours for mount in each.get("volumeMounts", [])}
    volumes = {name for name in mounted if name.startswith("gputap-")}
    _remove(spec, "initContainers", {each["name"] for each in ours})
    _remove(spec, "volumes", volumes)
    for container in (*spec.get("initContainers", []), *spec["containers"]):
        if _remove(container, "volumeMounts", volumes):
            _remove(container, "env", {"GPUTAP_DIR", "GPUTAP_CONTAINER"})
            if entry := _own_preloads(container):
                others = [
                    each for each in entry.get("value", "").split(":") if each != layout.PRELOAD
                ]
                entry["value"] = ":".join(others)
    return bare


def _hook(spec: Json, container: Json) -> list[Json]:
    """Returns its new mounts.

    A variable in the spec would replace one that the image or `envFrom` sets, unseen by us. So the
    loader is told by its file, and the preloaded library sets the rest from within the process.
    """
    preloads = _own_preloads(container)
    check_container(spec, container, needs_preload_list=not preloads)
    libraries: Json = {"name": additions.LIBRARY_VOLUME, "readOnly": True}
    mounts: list[Json] = [
        libraries | {"mountPath": layout.LIBRARIES},
        {"name": additions.SEGMENT_VOLUME, "mountPath": layout.SEGMENTS},
    ]
    if preloads:
        preloads["value"] = ":".join(filter(None, [preloads.get("value"), layout.PRELOAD]))
    else:
        mounts.append(libraries | {"mountPath": SYSTEM_PRELOADS, "subPath": layout.PRELOAD_LIST})
    container.setdefault("volumeMounts", []).extend(mounts)
    variables = {"GPUTAP_DIR": layout.SEGMENTS, "GPUTAP_CONTAINER": container["name"]}
    container.setdefault("env", []).extend({"name": k, "value": v} for k, v in variables.items())
    return mounts


def _own_preloads(container: Json) -> Json | None:
    """The entry that decides LD_PRELOAD, if it is one that we can add to."""
    entries = [each for each in container.get("env", []) if each["name"] == "LD_PRELOAD"]
    return entries[-1] if entries and "valueFrom" not in entries[-1] else None


def _is_ours(container: Json) -> bool:
    return additions.PROGRAM in container.get("command", [])


def _remove(owner: Json, key: str, names: set[str]) -> bool:
    """Whether that list had any of them."""
    items = owner.get(key, [])
    kept = [item for item in items if item["name"] not in names]
    if len(kept) == len(items):
        return False
    owner[key] = kept
    if not kept:
        del owner[key]
    return True
