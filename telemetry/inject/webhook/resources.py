"""What our containers ask for, so that the pod stays admissible and keeps its QoS class.

Zero, said outright, satisfies a quota that demands a figure and adds nothing to it. Only where
zero will not do, they ask for the operator's share.
"""

from fractions import Fraction

from telemetry.inject.webhook.constraints import Constraints, Scope, amount
from telemetry.inject.webhook.model import Json, Setup, UntraceableError

_COMPUTE = ("cpu", "memory")
_DISK = "ephemeral-storage"
_FOR_LOGS = {_DISK: "64Mi"}
# Under a limit for the whole pod, the sidecar's memory is the workload's loss. Here it is 1%.
_AMPLE_MEMORY = "8Gi"


def resources_for(spec: Json, constraints: Constraints, setup: Setup) -> Json:
    """A container's `resources`. Raises UntraceableError."""
    _check_room_in_pod(spec, setup)
    bounds = constraints.bounds("Container")
    # A default that we did not override would be given to us, even if it were a GPU.
    defaulted = {name for each in bounds for name in each.default | each.default_request}
    needed = {name for each in bounds for name, least in each.min.items() if amount(least)}
    needed |= {name for each in bounds for name in each.max_limit_request_ratio}
    if _is_guaranteed_by_its_containers(spec):
        needed |= {*_COMPUTE}
    chosen = dict.fromkeys(sorted({*_COMPUTE, *defaulted}), "0")
    for name in sorted(needed):
        chosen[name] = _share_of(name, constraints, setup)
        _check_pod_bounds(spec, name, amount(chosen[name]), constraints)
        if not setup.use_quota:
            _check_quotas(spec, name, constraints)
    # The kubelet evicts a pod that writes more than the sum of its containers' limits, if any has
    # one. So ours must never be the only one.
    has_disk_limit = _sum_of_limits(spec, _DISK) > 0
    limits = {name: each for name, each in chosen.items() if name != _DISK or has_disk_limit}
    return {"requests": chosen, "limits": limits}


def _containers(spec: Json) -> list[Json]:
    return [*spec.get("initContainers", []), *spec["containers"]]


def _asked(owner: Json, side: str, name: str) -> Fraction:
    return amount(owner.get("resources", {}).get(side, {}).get(name, 0))


def _sum_of_limits(spec: Json, name: str) -> Fraction:
    """Never less than the API server's sum, in which init containers take turns."""
    return Fraction(sum(_asked(each, "limits", name) for each in _containers(spec)))


def _asks_for(owner: Json, *names: str) -> bool:
    return any(_asked(owner, side, name) for side in ("requests", "limits") for name in names)


def _is_guaranteed_by_its_containers(spec: Json) -> bool:
    return not _asks_for(spec, *_COMPUTE) and all(
        0 < _asked(each, "requests", name) == _asked(each, "limits", name)
        for each in _containers(spec)
        for name in _COMPUTE
    )


def _check_room_in_pod(spec: Json, setup: Setup) -> None:
    limit = _asked(spec, "limits", "memory")
    is_spare = all(_asked(each, "limits", "memory") for each in _containers(spec)) and (
        _sum_of_limits(spec, "memory") + amount(setup.share["memory"]) <= limit
    )
    if 0 < limit < amount(_AMPLE_MEMORY) and not is_spare:
        raise UntraceableError(
            "the sidecar would take its memory from the pod's own limit; raise that to "
            f"{_AMPLE_MEMORY}, or to {setup.share['memory']} above its containers' limits"
        )


def _share_of(name: str, constraints: Constraints, setup: Setup) -> str:
    share = (setup.share | _FOR_LOGS).get(name)
    if share is None:
        raise UntraceableError(f"a LimitRange would give the sidecar some {name}; use node mode")
    bounds = constraints.bounds("Container")
    share = max([share, *(each.min.get(name, "0") for each in bounds)], key=amount)
    if any(amount(each.max.get(name, share)) < amount(share) for each in bounds):
        raise UntraceableError(
            f"a LimitRange allows a container less {name} than the sidecar's {share}; "
            "raise its max, or lower sidecar.share"
        )
    return share


def _check_pod_bounds(spec: Json, name: str, share: Fraction, constraints: Constraints) -> None:
    if _asks_for(spec, name):
        raise UntraceableError(
            f"a LimitRange would have the sidecar reserve {name} out of the pod's own resources; "
            "set them on its containers instead"
        )
    total = _sum_of_limits(spec, name) + share
    if any(
        name in each.max and amount(each.max[name]) < total for each in constraints.bounds("Pod")
    ):
        raise UntraceableError(
            f"the sidecar's {name} could take the pod over a LimitRange's max; raise that"
        )


def _check_quotas(spec: Json, name: str, constraints: Constraints) -> None:
    """Room today is not enough: it may be meant for the rest of this pod's job."""
    for quota in constraints.quotas:
        if quota.counts(name) and all(_may_be_in(scope, spec) for scope in quota.scopes()):
            raise UntraceableError(
                f"the sidecar must ask for {name} here, which ResourceQuota "
                f"{quota.metadata.name} counts; leave room in it, and set sidecar.useQuota"
            )


def _may_be_in(scope: Scope, spec: Json) -> bool:
    priority = spec.get("priorityClassName")
    match scope.scope_name, scope.operator:
        case ("Terminating" | "NotTerminating", _):
            return ("activeDeadlineSeconds" in spec) == (scope.scope_name == "Terminating")
        case ("PriorityClass", "In" | "NotIn"):
            return (priority in scope.values) == (scope.operator == "In")
        case ("PriorityClass", "Exists" | "DoesNotExist"):
            return bool(priority) == (scope.operator == "Exists")
    return scope.scope_name != "BestEffort"  # A pod that needs the share never is.
