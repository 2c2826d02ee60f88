"""Which containers of a pod are traced, and at what level. Both injectors ask here."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import get_args

from msgspec import Struct

from telemetry.events import Level
from telemetry.inject.kubernetes.objects import Container, Pod

INJECT = "gputap.io/inject"  # A namespace's label, or a pod's annotation.
CONTAINERS = "gputap.io/containers"
LEVEL = "gputap.io/level"

_LEVELS: tuple[Level, ...] = get_args(Level)
_ZERO = re.compile(r"[0.]+[a-zA-Z]*")


class Policy(Struct, frozen=True, rename="camel"):
    """What the operator chose. The chart's `gputap.policy` template writes it as JSON."""

    enabled: bool = True
    level: Level = "light"
    max_level: Level = "full"
    gpu_resources: tuple[str, ...] = ()  # Names, in which `*` stands for anything.
    excluded_namespaces: tuple[str, ...] = ()
    hook_variables: dict[str, str] = {}  # The hooks' settings, apart from the level and the folder.


def traced_containers(pod: Pod, namespace_labels: Mapping[str, str], policy: Policy) -> list[str]:
    """Their names, init containers first. The pod's metadata must name its namespace."""
    if not (policy.enabled and _is_chosen(pod, namespace_labels, policy)):
        return []
    containers = (*pod.spec.init_containers, *pod.spec.containers)
    if named := pod.metadata.annotations.get(CONTAINERS, "").replace(",", " ").split():
        return [each.name for each in containers if each.name in named]
    return [each.name for each in containers if _asks_for_a_gpu(each, policy)]


def level_of(annotations: Mapping[str, str], policy: Policy) -> Level:
    """The level at which a traced pod should be now. A word that is no level counts as none."""
    if not policy.enabled:
        return "off"
    asked = _word(annotations, LEVEL).replace("false", "off")  # YAML's reading of a bare `off`.
    wanted = next((level for level in _LEVELS if level == asked), policy.level)
    return min(wanted, policy.max_level, key=_LEVELS.index)


def _is_chosen(pod: Pod, namespace_labels: Mapping[str, str], policy: Policy) -> bool:
    if pod.metadata.namespace in policy.excluded_namespaces or pod.spec.os.name != "linux":
        return False
    # Whatever else a pod says, such as "no" or "disabled", it does not mean yes.
    if own := _word(pod.metadata.annotations, INJECT):
        return own == "true"
    return namespace_labels.get(INJECT) == "true"


def _word(annotations: Mapping[str, str], key: str) -> str:
    return annotations.get(key, "").strip().lower()


def _asks_for_a_gpu(container: Container, policy: Policy) -> bool:
    """Only another object says what a claim is for. Where it is no GPU, the hooks stay idle."""
    resources = container.resources
    return bool(resources.claims) or any(
        fnmatchcase(name, pattern)
        for name, amount in (resources.requests | resources.limits).items()
        if not _ZERO.fullmatch(str(amount))
        for pattern in policy.gpu_resources
    )
