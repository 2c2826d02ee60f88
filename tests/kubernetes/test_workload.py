import time

import msgspec
import pytest

from telemetry.inject.kubernetes.objects import Pod
from telemetry.inject.kubernetes.workload import pod_attributes

FIRED = f"nightly-{int(time.time()) // 60}"
JOB_SET = {"jobset.sigs.k8s.io/jobset-name": "llm"}
LEADER_WORKER_SET = {"leaderworkerset.sigs.k8s.io/name": "vllm"}


def attributes(container="", spec=None, **metadata):
    return pod_attributes(
        msgspec.convert({"metadata": metadata, "spec": spec or {}}, Pod), container
    )


@pytest.mark.parametrize(
    ("kind", "name", "labels", "workload", "owners"),
    [
        (
            *("ReplicaSet", "serve-7d9f8c6b5", {"pod-template-hash": "7d9f8c6b5"}, "serve"),
            {"replicaset": "serve-7d9f8c6b5", "deployment": "serve"},
        ),
        (
            *("ReplicaSet", "serve-66b", {"rollouts-pod-template-hash": "66b"}, "serve"),
            {"replicaset": "serve-66b"},
        ),
        ("ReplicaSet", "serve-v2", {}, "serve-v2", {"replicaset": "serve-v2"}),
        ("StatefulSet", "shard", {}, "shard", {"statefulset": "shard"}),
        ("DaemonSet", "burn-in", {}, "burn-in", {"daemonset": "burn-in"}),
        ("Job", "train", {}, "train", {"job": "train"}),
        ("Job", FIRED, {}, "nightly", {"job": FIRED, "cronjob": "nightly"}),
        ("Job", "train-20260131", {}, "train-20260131", {"job": "train-20260131"}),
        ("Job", "seed-87654321", {}, "seed-87654321", {"job": "seed-87654321"}),
        ("Job", "llm-node-0", JOB_SET, "llm", {"job": "llm-node-0"}),
        ("StatefulSet", "vllm-3", LEADER_WORKER_SET, "vllm", {"statefulset": "vllm-3"}),
        ("PyTorchJob", "bert", {"training.kubeflow.org/job-name": "bert"}, "bert", {}),
        ("RayCluster", "shared", {"ray.io/cluster": "shared"}, "shared", {}),
        ("RayCluster", "tune-raycluster-x7k2p", {}, "tune", {}),
        ("Workflow", "etl", {}, "etl", {}),
    ],
)
def test_a_workload_is_named_by_its_outermost_owner(kind, name, labels, workload, owners):
    references = [
        {"kind": "ConfigMap", "name": "only-for-clean-up"},
        {"kind": kind, "name": name, "controller": True},
    ]
    assert attributes(generateName=f"{name}-", labels=labels, ownerReferences=references) == {
        **{f"k8s.{owner}.name": its_name for owner, its_name in owners.items()},
        "gputap.workload": workload,
        "service.name": workload,
    }


def test_a_bare_pod_is_its_own_workload():
    spec = {"nodeName": "gpu-7"}
    assert attributes("main", spec, name="notebook", namespace="lab", uid="1-2") == {
        "k8s.namespace.name": "lab",
        "k8s.pod.name": "notebook",
        "k8s.pod.uid": "1-2",
        "k8s.node.name": "gpu-7",
        "k8s.container.name": "main",
        "gputap.workload": "notebook",
        "service.name": "notebook",
    }


def test_a_generated_pod_has_one_workload_before_and_after_it_is_named():
    before, after = attributes(generateName="try-"), attributes(generateName="try-", name="try-x7k")
    assert before["gputap.workload"] == after["gputap.workload"] == "try"


def test_a_static_pod_is_not_named_after_its_node():
    node = [{"kind": "Node", "name": "gpu-7", "controller": True}]
    assert attributes(name="probe-gpu-7", ownerReferences=node)["gputap.workload"] == "probe-gpu-7"
