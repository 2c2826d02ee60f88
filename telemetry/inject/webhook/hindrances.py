"""Pods in which our containers might not start, or our mounts would hide something."""

import posixpath
from pathlib import PurePosixPath

from telemetry.inject.webhook import layout
from telemetry.inject.webhook.model import Json, Setup, UntraceableError

SYSTEM_PRELOADS = "/etc/ld.so.preload"


def check_pod(spec: Json, containers: list[Json], volumes: list[Json], setup: Setup) -> None:
    """Whether it can take these containers and volumes. Raises UntraceableError."""
    for kind, theirs, ours in (
        ("container", [*spec.get("initContainers", []), *spec["containers"]], containers),
        ("volume", spec.get("volumes", []), volumes),
    ):
        if taken := _names(theirs) & _names(ours):
            raise UntraceableError(f"the pod has a {kind} named {min(taken)} already; rename it")
    for label, supported in (("os", ["linux"]), ("arch", setup.architectures)):
        if foreign := _nodes_named(spec, f"kubernetes.io/{label}") - {*supported}:
            raise UntraceableError(
                f"the pod may run on {min(foreign)} nodes, and gputap's image is for "
                f"{' and '.join(supported)}; see sidecar.architectures"
            )
    # Adding the name would not do: if the namespace lacked the Secret, the pod would never start.
    if setup.pull_secrets and not _names(spec.get("imagePullSecrets", [])) & {*setup.pull_secrets}:
        raise UntraceableError(
            f"the pod might not be able to pull gputap's image; add {setup.pull_secrets[0]} to "
            "its service account's imagePullSecrets, or to its own"
        )


def check_container(spec: Json, container: Json, *, needs_preload_list: bool) -> None:
    """Raises UntraceableError."""
    name = container["name"]
    if taken := _names(container.get("env", [])) & {"GPUTAP_DIR", "GPUTAP_CONTAINER"}:
        raise UntraceableError(f"container {name} sets {min(taken)} itself; remove it")
    if path := _mount_in_the_way(spec, container, layout.ROOT):
        raise UntraceableError(
            f"container {name} has a volume at {path}, and gputap needs {layout.ROOT}; move it"
        )
    if needs_preload_list and (
        _mount_in_the_way(spec, container, SYSTEM_PRELOADS) or _shares_by_preload(spec, container)
    ):
        raise UntraceableError(
            f"container {name} may have its own {SYSTEM_PRELOADS}; "
            "give LD_PRELOAD a value in its env, even an empty one, and gputap will use that"
        )


def _names(items: list[Json]) -> set[str]:
    return {item.get("name", "") for item in items}


def _nodes_named(spec: Json, label: str) -> set[str]:
    """The values of a node's label that the pod asks for."""
    labels = (label, f"beta.{label}")
    if selected := {value for key, value in spec.get("nodeSelector", {}).items() if key in labels}:
        return selected
    affinity = spec.get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {})
    return {
        value
        for term in required.get("nodeSelectorTerms") or []
        for rule in term.get("matchExpressions", [])
        if rule["key"] in labels and rule["operator"] == "In"
        for value in rule.get("values", [])
    }


def _mount_in_the_way(spec: Json, container: Json, ours: str) -> str | None:
    """A mount point of ours can be made in a scratch volume, but must not be in any other."""
    scratch = _names([each for each in spec.get("volumes", []) if "emptyDir" in each])
    for mount in (*container.get("volumeMounts", []), *container.get("volumeDevices", [])):
        given: str = mount.get("mountPath") or mount.get("devicePath", "")
        path = PurePosixPath(posixpath.normpath(f"/{given.lstrip('/')}"))
        if path.is_relative_to("/var/run"):  # A link in most images.
            path = "/" / path.relative_to("/var")
        is_scratch = mount["name"] in scratch and not mount.get("readOnly")
        holds_ours = PurePosixPath(ours).is_relative_to(path)
        if path.is_relative_to(ours) or (
            holds_ours and (ours == SYSTEM_PRELOADS or not is_scratch)
        ):
            return given
    return None


def _shares_by_preload(spec: Json, container: Json) -> bool:
    """HAMi's device plugin mounts that file, unseen here, to hold a pod to its part of a GPU."""
    asked = container.get("resources", {}).get("limits", {})
    return "hami" in spec.get("schedulerName", "") or any(
        mark in name for name in asked for mark in ("/gpumem", "/gpucores", "/vgpu-")
    )
