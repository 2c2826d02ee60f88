"""Answers an AdmissionReview. Whatever happens, the pod is allowed."""

import logging
from collections.abc import Awaitable, Callable, Mapping

import msgspec
from msgspec import Struct

from telemetry.inject.kubernetes.objects import Pod
from telemetry.inject.kubernetes.selection import CONTAINERS, traced_containers
from telemetry.inject.webhook import mutation
from telemetry.inject.webhook.constraints import Constraints
from telemetry.inject.webhook.model import Json, Setup, UntraceableError
from telemetry.inject.webhook.patch import patch_between

# Of a namespace. Raises UntraceableError.
ConstraintSource = Callable[[str], Awaitable[Constraints]]

# It only pictures a static pod, which runs as the node's own file says.
_MIRROR = "kubernetes.io/config.mirror"

_log = logging.getLogger("gputap")


class Request(Struct, frozen=True):
    uid: str
    operation: str = ""
    namespace: str = ""
    object: Json | None = None


class Review(Struct, frozen=True):
    request: Request


async def answer(
    request: Request, labels: Mapping[str, str], constraints_of: ConstraintSource, setup: Setup
) -> bytes:
    """`labels` are the namespace's."""
    response: Json = {"uid": request.uid, "allowed": True}
    try:
        if request.operation == "CREATE" and (given := request.object):
            wanted = await _decide(given, request.namespace, labels, constraints_of, setup)
            if patch := list(patch_between(given, wanted)):
                response |= {"patchType": "JSONPatch", "patch": msgspec.json.encode(patch)}
                if reason := wanted["metadata"].get("annotations", {}).get(mutation.UNTRACED):
                    _log.info("a pod in %s is not traced: %s", request.namespace, reason)
                    response["warnings"] = [f"not traced by gputap: {reason}"]
    except Exception as error:  # Its text could quote the pod's secrets.
        _log.error("cannot make sense of a pod in %s: %s", request.namespace, type(error).__name__)
        response["warnings"] = ["not traced by gputap: it cannot make sense of this pod"]
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    return msgspec.json.encode(review)


async def _decide(
    given: Json,
    namespace: str,
    labels: Mapping[str, str],
    constraints_of: ConstraintSource,
    setup: Setup,
) -> Json:
    if _MIRROR in given["metadata"].get("annotations", {}):
        return given
    bare = mutation.without_gputap(given)
    pod = msgspec.convert(bare | {"metadata": bare["metadata"] | {"namespace": namespace}}, Pod)
    try:
        if not (names := traced_containers(pod, labels, setup.policy)):
            _check_choice(pod)
            return bare
        wanted = mutation.with_gputap(bare, pod, names, await constraints_of(namespace), setup)
    except UntraceableError as reason:
        return mutation.annotated(bare, mutation.UNTRACED, str(reason))
    return given if mutation.is_injected_alike(given, wanted) else wanted


def _check_choice(pod: Pod) -> None:
    named = pod.metadata.annotations.get(CONTAINERS, "").replace(",", " ").split()
    containers = (*pod.spec.init_containers, *pod.spec.containers)
    if named and not any(each.name in named for each in containers):
        raise UntraceableError(f"{CONTAINERS} names none of the pod's containers; correct it")
