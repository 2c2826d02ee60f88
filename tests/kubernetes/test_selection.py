import msgspec
import pytest
from msgspec.structs import replace

from telemetry.inject.kubernetes.objects import Pod
from telemetry.inject.kubernetes.selection import (
    CONTAINERS,
    INJECT,
    LEVEL,
    Policy,
    level_of,
    traced_containers,
)
from tests.kubernetes.chart import DEFAULTS

POLICY = Policy(gpu_resources=tuple(DEFAULTS["gpuResources"]), excluded_namespaces=("kube-system",))
LABELLED = {INJECT: "true"}
GPU = {"limits": {"amd.com/gpu": "1"}}


def pod(resources=GPU, annotations=None, namespace="lab", **spec):
    containers = [{"name": "proxy"}, {"name": "train", "resources": resources}]
    metadata = {"namespace": namespace, "annotations": annotations or {}}
    return msgspec.convert({"metadata": metadata, "spec": {"containers": containers, **spec}}, Pod)


@pytest.mark.parametrize(
    ("label", "annotation", "is_traced"),
    [
        (None, None, False),
        ("true", None, True),
        ("false", None, False),
        ("true", "", True),
        ("true", "false", False),
        ("true", "disabled", False),
        ("false", "true", True),
        (None, " True\n", True),
    ],
)
def test_a_pods_word_outranks_its_namespaces(label, annotation, is_traced):
    labels = {} if label is None else {INJECT: label}
    annotations = {} if annotation is None else {INJECT: annotation}
    assert traced_containers(pod(GPU, annotations), labels, POLICY) == ["train"] * is_traced


@pytest.mark.parametrize(
    ("resources", "is_traced"),
    [
        ({"limits": {"nvidia.com/gpu": "8"}}, True),
        ({"limits": {"nvidia.com/gpu": 10}}, True),
        ({"requests": {"nvidia.com/gpu.shared": "1"}}, True),
        ({"limits": {"nvidia.com/mig-1g.10gb": "1"}}, True),
        ({"limits": {"amd.com/cpx_nps4": "1"}}, True),
        ({"claims": [{"name": "gpu"}]}, True),
        ({"limits": {"nvidia.com/gpu": "0"}}, False),
        ({"limits": {"nvidia.com/gpu": 0}}, False),
        ({"limits": {"cpu": "500m", "nvidia.com/hostdev": "1"}}, False),
        ({}, False),
    ],
)
def test_only_a_container_that_asks_for_a_gpu_is_traced(resources, is_traced):
    assert traced_containers(pod(resources), LABELLED, POLICY) == ["train"] * is_traced


def test_an_init_container_with_a_gpu_is_traced_too():
    warming = pod(initContainers=[{"name": "fetch"}, {"name": "warm", "resources": GPU}])
    assert traced_containers(warming, LABELLED, POLICY) == ["warm", "train"]


def test_named_containers_replace_those_with_a_gpu():
    naming = pod(GPU, {CONTAINERS: "gone, proxy,"})
    assert traced_containers(naming, LABELLED, POLICY) == ["proxy"]
    assert traced_containers(naming, {}, POLICY) == []


def test_no_pod_can_ask_its_way_past_the_operator():
    asking = {INJECT: "true", CONTAINERS: "train"}
    assert traced_containers(pod(GPU, asking), {}, POLICY) == ["train"]
    assert not traced_containers(pod(GPU, asking, "kube-system"), LABELLED, POLICY)
    assert not traced_containers(pod(GPU, asking), LABELLED, replace(POLICY, enabled=False))


def test_a_windows_pod_is_left_alone():
    assert not traced_containers(pod(os={"name": "windows"}), LABELLED, POLICY)


@pytest.mark.parametrize(
    ("annotation", "policy", "level"),
    [
        (None, Policy(), "light"),
        (None, Policy(level="off"), "off"),
        ("Full", Policy(level="off"), "full"),
        ("off", Policy(), "off"),
        ("false", Policy(), "off"),  # What a tool that reads YAML makes of a bare `off`.
        ("full", Policy(max_level="light"), "light"),
        ("ful", Policy(), "light"),
        ("full", Policy(enabled=False), "off"),
    ],
)
def test_a_pods_level(annotation, policy, level):
    assert level_of({} if annotation is None else {LEVEL: annotation}, policy) == level
