"""What the webhook answers, with the patch applied as the API server would."""

import base64
import json
from copy import deepcopy

import msgspec
import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from telemetry.inject.kubernetes.selection import INJECT, Policy
from telemetry.inject.webhook import mutation, review
from telemetry.inject.webhook.constraints import Constraints
from telemetry.inject.webhook.model import Setup

GPU = {"amd.com/gpu": "1"}
DISK = "ephemeral-storage"
SIZED = {"cpu": "1", "memory": "1Gi"} | GPU
SETUP = Setup(
    policy=Policy(gpu_resources=("amd.com/gpu",)),
    image="gputap:1",
    pull_policy="IfNotPresent",
    pull_secrets=[],
    architectures=["amd64"],
    share={"cpu": "200m", "memory": "192Mi"},
    use_quota=False,
    segments_mib=128,
    scraped=True,
    resource_attributes="",
    env=[],
    volumes=[],
    mounts=[],
    switch_interval_s=30,
)


def pod(spec=None, **main):
    container = {"name": "main", "resources": {"limits": GPU}} | main
    return {"metadata": {"name": "a"}, "spec": {"containers": [container]} | (spec or {})}


def admit(given, constraints=None, **changes):
    """The pod as it would be stored, and the warnings."""

    async def constraints_of(_):
        return msgspec.convert(constraints or {}, Constraints)

    request = review.Request("1", "CREATE", "team", given)
    setup = msgspec.structs.replace(SETUP, **changes)
    answer = trio.run(review.answer, request, {INJECT: "true"}, constraints_of, setup)
    response, result = json.loads(answer)["response"], deepcopy(given)
    assert response["allowed"]
    for step in json.loads(base64.b64decode(response.get("patch", "W10="))):
        keys = [key.replace("~1", "/").replace("~0", "~") for key in step["path"].split("/")[1:]]
        parent = result
        for key in keys[:-1]:
            parent = parent[int(key) if isinstance(parent, list) else key]
        key = int(keys[-1]) if isinstance(parent, list) else keys[-1]
        if step["op"] != "add":
            _ = parent[key]
        if step["op"] == "remove":
            del parent[key]
        else:
            parent[key] = step["value"]
    return result, response.get("warnings", [])


def containers(prefix):
    preload = st.sampled_from([{"value": "a.so b.so"}, {"value": ""}, {"valueFrom": {}}])
    one = st.fixed_dictionaries(
        {"resources": st.sampled_from([{}, {"limits": GPU}, {"limits": SIZED, "requests": SIZED}])},
        optional={"env": preload.map(lambda entry: [{"name": "LD_PRELOAD"} | entry])},
    )
    return st.lists(one, min_size=1, max_size=3).map(
        lambda found: [each | {"name": f"{prefix}{n}"} for n, each in enumerate(found)]
    )


@settings(deadline=None, max_examples=40)
@given(
    st.fixed_dictionaries(
        {"containers": containers("c")}, optional={"initContainers": containers("i")}
    )
)
def test_injection_is_idempotent_and_can_be_undone_or_redone_by_another_release(spec):
    original = pod(spec)

    once, warnings = admit(original)

    assert not warnings
    assert admit(once)[0] == once
    assert mutation.without_gputap(once) == original
    assert admit(once, image="gputap:2")[0] == admit(original, image="gputap:2")[0]


def test_a_second_pass_keeps_what_another_webhook_did_to_the_sidecar():
    once, _ = admit(pod())
    once["spec"]["initContainers"][1]["image"] = "mirror/gputap:1"

    assert admit(once)[0] == once


@pytest.mark.parametrize(
    ("given", "changes", "reason"),
    [
        (pod(name="gputap"), {}, "container named gputap"),
        (pod({"volumes": [{"name": "gputap-lib"}]}), {}, "volume named gputap-lib"),
        (pod(volumeMounts=[{"name": "v", "mountPath": "/var/run/"}]), {}, "at /var/run/"),
        (pod(volumeMounts=[{"name": "v", "mountPath": "/etc/ld.so.preload"}]), {}, "LD_PRELOAD"),
        (pod({"schedulerName": "hami-scheduler"}), {}, "LD_PRELOAD"),
        (pod(env=[{"name": "GPUTAP_DIR", "value": "/x"}]), {}, "sets GPUTAP_DIR"),
        (pod({"nodeSelector": {"kubernetes.io/arch": "arm64"}}), {}, "arm64"),
        (pod({"nodeSelector": {"kubernetes.io/os": "windows"}}), {}, "windows"),
        (pod({"resources": {"limits": {"memory": "1Gi"}}}), {}, "pod's own limit"),
        (pod(), {"pull_secrets": ["registry"]}, "add registry"),
    ],
)
def test_a_pod_that_might_suffer_is_only_told_why_it_is_untraced(given, changes, reason):
    result, [warning] = admit(given, **changes)

    assert result["spec"] == given["spec"]
    assert reason in warning
    assert reason in result["metadata"]["annotations"][mutation.UNTRACED]


@pytest.mark.parametrize(
    ("scopes", "use_quota", "traced"),
    [([], False, False), ([], True, True), (["Terminating"], False, True), (["New"], False, False)],
)
def test_only_a_quota_that_counts_a_guaranteed_pod_keeps_it_untraced(scopes, use_quota, traced):
    quota = {"spec": {"hard": {"limits.cpu": "1"}, "scopes": scopes}}
    given = pod(resources={"limits": SIZED, "requests": SIZED})

    result, _ = admit(given, {"quotas": [quota]}, use_quota=use_quota)

    assert ("initContainers" in result["spec"]) == traced


@pytest.mark.parametrize(
    ("bounds", "own", "ours"),
    [("defaultRequest", {}, None), ("min", {}, None), ("default", {DISK: "1Mi"}, "0")],
)
def test_a_pod_with_no_limit_on_its_disk_gains_none_and_so_is_not_evicted(bounds, own, ours):
    limit_range = {"spec": {"limits": [{"type": "Container", bounds: {DISK: "1Mi"}}]}}
    given = pod(resources={"limits": GPU | own, "requests": {DISK: "1Mi"}})

    result, _ = admit(given, {"ranges": [limit_range]})

    for each in result["spec"]["initContainers"]:
        assert DISK in each["resources"]["requests"]
        assert each["resources"]["limits"].get(DISK) == ours


def test_the_metrics_port_gives_way_to_the_pods_own_and_to_the_nodes():
    def ports(given):
        return admit(given)[0]["spec"]["initContainers"][1].get("ports", [])

    assert ports(pod(ports=[{"containerPort": 29464}]))[0]["containerPort"] == 29465
    assert ports(pod({"hostNetwork": True})) == []


def test_mirror_pods_and_nonsense_are_allowed_unchanged():
    mirror = pod() | {"metadata": {"annotations": {"kubernetes.io/config.mirror": "1"}}}
    for each in (mirror, {"spec": 3}):
        assert admit(each)[0] == each
