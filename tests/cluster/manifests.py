"""Workloads as their owners would write them, with no word of gputap. They pass `restricted`."""

from tests.cluster.images import WORKLOAD

GPU = "amd.com/gpu"
UNTIL_STOPPED = 3600


def container(name="main", *, seconds=UNTIL_STOPPED, percent=10, env=None, gpus=1, **fields):
    """It runs workload/train.c, unless `fields` has a command. The image has sh and python3."""
    return {
        "name": name,
        "image": WORKLOAD,
        **({} if "command" in fields else {"args": [str(seconds), str(percent)]}),
        "env": [{"name": key, "value": value} for key, value in (env or {}).items()],
        "resources": {"limits": {GPU: gpus} if gpus else {}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        **fields,
    }


def pod(name, *, annotations=None, spec=None, **main):
    """`main` goes to container(), and `spec` is laid over the pod's."""
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": name}, "annotations": annotations or {}},
        "spec": {"restartPolicy": "Never", "containers": [container(**main)], **(spec or {})},
    }


def job(name, **options):
    """It is indexed, which gives its pod rank 0."""
    spec = {"completionMode": "Indexed", "completions": 1, "backoffLimit": 0}
    return _owner("batch/v1", "Job", spec, pod(name, **options))


def deployment(name, *, spec=None, **options):
    template = pod(name, spec={"restartPolicy": "Always", **(spec or {})}, **options)
    return _owner("apps/v1", "Deployment", {"selector": {"matchLabels": {"app": name}}}, template)


def _owner(api_version, kind, spec, template):
    name = template["metadata"].pop("name")
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec | {"template": {key: template[key] for key in ("metadata", "spec")}},
    }
