"""Sidecar mode against the real API server: admission, certificates, and failing open."""

import json

import pytest

from tests.cluster import images, manifests
from tests.cluster.kube import kubectl, until
from tests.cluster.release import CHART
from tests.testbed.programs import eventually

BURSTABLE = {
    "requests": {"cpu": "100m", "memory": "256Mi"},
    "limits": {"cpu": "1", "memory": "1Gi", manifests.GPU: 1},
}
GUARANTEED = {"limits": BURSTABLE["limits"]}
EXACT = {"requests.cpu": "100m", "limits.cpu": "1", "limits.memory": "1Gi", "memory": "256Mi"}


@pytest.fixture(autouse=True)
def _installed(release):
    release.ensure("sidecar")


def admitted(namespace, pod):
    dry_run = ["create", "--dry-run=server", "--output=json", "--filename=-"]
    return json.loads(namespace.kubectl(*dry_run, stdin=json.dumps(pod)))


def is_traced(pod):
    return "gputap.io/traced" in pod["metadata"]["labels"]


def constrain(namespace, kind, spec):
    namespace.create({"apiVersion": "v1", "kind": kind, "metadata": {"name": "it"}, "spec": spec})
    if kind == "ResourceQuota":
        until(lambda: namespace.get("quota", "it")["status"].get("used"), "the quota's status")


def test_a_pod_that_fills_its_quota_is_traced_and_keeps_its_images_libraries(
    make_namespace, stores
):
    namespace = make_namespace("quota")
    constrain(namespace, "ResourceQuota", {"hard": EXACT})
    image = images.WORKLOAD_WITH_OWN_LIBRARIES

    namespace.create(manifests.pod("full", seconds=1, resources=BURSTABLE, image=image))

    launches = namespace.launches("full")
    assert {"loaded own preload", "loaded own tool"} <= {
        *namespace.kubectl("logs", "full").splitlines()
    }
    assert "10 kernels" in namespace.logs("full", "gputap"), namespace.describe("full")
    eventually(lambda: stores.launches(namespace, "full"), launches)


@pytest.mark.parametrize("security", ["baseline", "restricted"])
def test_a_pod_keeps_its_qos_class(make_namespace, security):
    namespace = make_namespace("qos", security=security)
    for resources, qos in (
        ({"limits": {manifests.GPU: 1}}, "BestEffort"),
        (BURSTABLE, "Burstable"),
        (GUARANTEED, "Guaranteed"),
    ):
        pod = admitted(namespace, manifests.pod("a", resources=resources))
        assert (is_traced(pod), pod["status"]["qosClass"]) == (True, qos)


def test_a_guaranteed_pod_under_a_quota_is_admitted_and_told_why_it_is_untraced(make_namespace):
    namespace = make_namespace("tight")
    constrain(namespace, "ResourceQuota", {"hard": {"limits.cpu": "1"}})

    pod = admitted(namespace, manifests.pod("a", resources=GUARANTEED))

    assert not is_traced(pod)
    assert "sidecar.useQuota" in pod["metadata"]["annotations"]["gputap.io/untraced"]


def test_the_sidecar_meets_a_limit_range_and_gets_none_of_its_default_gpus(make_namespace):
    namespace = make_namespace("range")
    bounds = {"type": "Container", "min": {"memory": "200Mi"}, "default": {manifests.GPU: "1"}}
    constrain(namespace, "LimitRange", {"limits": [bounds]})

    pod = admitted(namespace, manifests.pod("a", resources=BURSTABLE))

    limits = pod["spec"]["initContainers"][-1]["resources"]["limits"]
    assert limits == {"cpu": "0", "memory": "200Mi", manifests.GPU: "0"}


def test_a_pod_stays_ready_while_its_killed_collector_is_replaced(make_namespace, stores):
    namespace = make_namespace("serving")
    namespace.create(manifests.pod("server"))
    until(lambda: stores.launches(namespace, "server"), "its first launches")
    before = namespace.get("pod", "server")["status"]

    namespace.exec(
        "server", "sh", "-c", "kill -9 $(cat /proc/1/task/1/children)", container="gputap"
    )
    until(lambda: namespace.logs("server", "gputap").count("collecting from") == 2, "another")

    assert namespace.get("pod", "server")["status"]["conditions"] == before["conditions"]
    namespace.stop("server")
    launches = namespace.launches("server")
    eventually(lambda: stores.launches(namespace, "server"), launches)


def test_a_copy_of_an_injected_pod_is_injected_once(make_namespace):
    namespace = make_namespace("copy", inject=None)
    first = admitted(namespace, manifests.pod("a", annotations={"gputap.io/inject": "true"}))
    metadata = {"name": "b", "annotations": {"gputap.io/inject": "true"}}

    second = admitted(namespace, first | {"metadata": metadata, "status": {}})

    assert [each["name"] for each in second["spec"]["initContainers"]] == [
        "gputap-deliver",
        "gputap",
    ]


def test_the_certificate_outlasts_an_upgrade_and_is_renewed_in_its_last_year(
    make_namespace, release
):
    def certificate():
        return release.get("secret", "gputap-injector")["data"]["tls.crt"]

    def upgrade():
        release.values = None
        release.ensure("sidecar")

    first = certificate()
    upgrade()
    assert certificate() == first

    ageing = ["--overwrite", "gputap.io/expires=2001-01-01"]
    release.kubectl("annotate", "secret", "gputap-injector", *ageing)
    release.helm("upgrade", "gputap", CHART, "--reuse-values", "--force-conflicts", "--wait")
    assert certificate() != first
    namespace = make_namespace("renewed")
    until(lambda: len(release.get("pods")["items"]) == 1, "the old injector ending")
    until(lambda: is_traced(admitted(namespace, manifests.pod("a"))), "the new injector")


def test_a_pod_with_resources_of_its_own_is_traced_under_an_exact_quota(make_namespace):
    namespace = make_namespace("whole")
    constrain(namespace, "ResourceQuota", {"hard": {"limits.cpu": "1", "limits.memory": "8Gi"}})
    whole = {"resources": {"limits": {"cpu": "1", "memory": "8Gi"}}}

    pod = admitted(namespace, manifests.pod("a", spec=whole))

    assert (is_traced(pod), pod["status"]["qosClass"]) == (True, "Guaranteed")


def test_with_no_injector_a_pod_is_admitted_as_it_is(make_namespace, release):
    namespace = make_namespace("down")
    release.helm("upgrade", "gputap", CHART, "--reuse-values", "--set=injector.replicas=0")
    release.values = release.values | {"unfinished": True}
    until(lambda: not release.get("pods")["items"], "the injector ending")

    assert "initContainers" not in admitted(namespace, manifests.pod("a"))["spec"]


def test_the_injector_can_touch_neither_pods_nor_secrets():
    account = "--as=system:serviceaccount:gputap:gputap-injector"
    rights = kubectl("auth", "can-i", "--list", account)

    assert "resourcequotas" in rights
    assert not {"pods", "secrets"} & {*rights.split()}
