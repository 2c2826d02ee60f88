"""The images without the chart: what the other tests take for granted."""

import pytest

from tests.cluster import manifests
from tests.cluster.images import GPUTAP
from tests.cluster.kube import from_a_pod
from tests.testbed.programs import eventually


@pytest.fixture(scope="module")
def namespace(make_namespace):
    return make_namespace("bed", inject=None)


def test_the_image_traces_and_exports_by_grpc_as_no_root_on_a_read_only_root(
    namespace, backends, stores
):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": from_a_pod(backends.collector.grpc),
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_RESOURCE_ATTRIBUTES": f"k8s.namespace.name={namespace.name},k8s.pod.name=image",
    }
    arguments = ["run", "--", "gputap", "synth", "--kernels", "500"]
    pod = manifests.pod("image", image=GPUTAP, args=arguments, env=env, gpus=0)
    pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"] = True

    namespace.create(pod)

    namespace.wait_for_phase("image", "Succeeded")
    eventually(lambda: stores.total("gputap_kernel_launches_total", namespace, "image"), 500)


def test_the_workload_runs_untraced(namespace):
    namespace.create(manifests.pod("bare", seconds=1))

    assert namespace.launches("bare") == {"sim_busy_gemm": 10}
