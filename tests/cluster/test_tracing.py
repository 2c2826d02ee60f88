"""After `helm install`, in either mode, pods that know nothing of gputap show in the backends."""

import json

import pytest

from tests.cluster import manifests
from tests.cluster.images import WORKLOAD_ON_NVIDIA, WORKLOAD_WITH_OWN_LIBRARIES
from tests.cluster.kube import until
from tests.rocm_sim.rig import GPU_UUIDS
from tests.testbed.programs import eventually

DUTIES = {"busy": 30, "quiet": 10}
# It finds the driver by dlopen and dlsym, as the CUDA runtime does.
CUDA_PROGRAM = [
    *("python3", "/opt/stub/client.py"),
    *("def run(cuda): cuda.use(); cuda.launch(cuda.kernel('saxpy'), 7); cuda.wait()", "[]"),
]


@pytest.fixture(scope="module")
def team(mode, release, make_namespace):
    """A namespace whose pods all start together."""
    release.ensure(mode)
    team = make_namespace("team")
    truth = {"SIMKFD_LOG": "/dev/stdout"}
    team.create(
        *(manifests.pod(name, seconds=8, percent=duty, env=truth) for name, duty in DUTIES.items()),
        manifests.job("batch", seconds=1),
        manifests.deployment("server", env={"RANK": "3", "OTEL_SERVICE_NAME": f"llm-{mode}"}),
        manifests.pod("own", seconds=1, image=WORKLOAD_WITH_OWN_LIBRARIES),
        manifests.pod("cuda", image=WORKLOAD_ON_NVIDIA, command=CUDA_PROGRAM),
        manifests.pod("no-gpu", seconds=1, gpus=0),
        manifests.pod("declined", seconds=1, annotations={"gputap.io/inject": "false"}),
    )
    return team


def test_counts_and_bytes_are_exact_under_the_pods_own_name(team, stores):
    assert team.launches("busy") == {"sim_busy_gemm": 80}

    eventually(lambda: stores.launches(team, "busy"), {"sim_busy_gemm": 80})
    assert stores.total("gputap_copy_io_bytes_total", team, "busy") == 1 << 20


def test_a_cuda_program_is_counted_too(team, stores):
    team.wait_for_phase("cuda", "Succeeded")

    eventually(lambda: stores.launches(team, "cuda"), {"saxpy": 7})


@pytest.mark.parametrize("pod", DUTIES)
def test_two_pods_on_one_gpu_each_have_their_own_busy_time(team, stores, backends, pod):
    launches = team.launches(pod)
    eventually(lambda: stores.launches(team, pod), launches)
    # A crowded machine stretches kernels, so the simulator's log has the truth.
    kernels = [json.loads(line) for line in team.logs(pod).splitlines() if '"dispatch"' in line]
    true_s = sum(each["end_ns"] - each["start_ns"] for each in kernels) / 1e9

    busy = f"last_over_time(gputap_busy_time_seconds_total{stores.selector(team, pod)}[1h])"

    assert true_s >= 8 * DUTIES[pod] / 100
    assert backends.promql(busy, "hw_id") == {GPU_UUIDS[0]: pytest.approx(true_s, rel=0.05)}


def test_a_job_completes_and_its_last_events_are_delivered(team, stores, backends):
    pod = team.pod_of("batch")

    team.kubectl("wait", "job/batch", "--for=condition=Complete", "--timeout=90s")

    def in_spans():
        return sum(
            int(span["tags"].get("gputap.kernel.launches", 0))
            for span in backends.spans("batch")
            if span["tags"].get("k8s.namespace.name") == team.name
        )

    eventually(lambda: stores.launches(team, pod), {"sim_busy_gemm": 10})
    eventually(in_spans, 10)


def test_kernels_are_spans_in_jaeger(team, backends, mode):
    pod = team.pod_of("server")

    def kernels():
        spans = backends.spans(f"llm-{mode}")
        return [span for span in spans if span["operationName"] == "sim_busy_gemm"]

    span = until(kernels, lambda: f"a kernel's span:\n{team.describe(pod)}")[0]

    assert span["tags"]["k8s.pod.name"] == pod
    assert span["duration"] >= 9_900  # Microseconds.


@pytest.mark.parametrize("signal", ["metrics", "traces"])
@pytest.mark.parametrize("owner", ["batch", "server"])
def test_every_resource_says_whose_it_is(team, stores, mode, owner, signal):
    pod = team.get("pod", team.pod_of(owner))
    name = pod["metadata"]["name"]
    own = {
        "batch": {"k8s.job.name": "batch", "service.name": "batch", "gputap.rank": "0"},
        "server": {
            "k8s.deployment.name": "server",
            "service.name": f"llm-{mode}",
            "gputap.rank": "3",
        },
    }
    expected = own[owner] | {
        "gputap.workload": owner,
        "k8s.container.name": "main",
        "k8s.node.name": pod["spec"]["nodeName"],
        "k8s.pod.uid": pod["metadata"]["uid"],
    }

    for resource in until(lambda: stores.resources(team, name, signal), f"{signal} of {name}"):
        assert {key: resource.get(key) for key in expected} == expected


def test_libraries_that_only_the_image_names_are_still_loaded(team, stores):
    launches = team.launches("own")

    assert {"loaded own preload", "loaded own tool"} <= set(team.logs("own").splitlines())
    eventually(lambda: stores.launches(team, "own"), launches)


@pytest.mark.parametrize("pod", ["no-gpu", "declined"])
def test_a_pod_that_was_not_chosen_is_not_traced(team, stores, pod):
    assert team.launches(pod) == {"sim_busy_gemm": 10}
    eventually(lambda: stores.launches(team, "busy"), {"sim_busy_gemm": 80})  # It ends later.

    assert stores.resources(team, pod) == []


def test_work_done_while_a_pod_is_deleted_is_delivered(team, stores):
    pod = team.pod_of("server")
    team.wait_until_started(pod)

    team.kubectl("delete", "deployment/server", "--wait=false")

    eventually(lambda: stores.launches(team, pod).get("sim_busy_softmax"), 20, timeout_s=60)
    team.kubectl("wait", f"pod/{pod}", "--for=delete", "--timeout=20s")  # Its grace period is 30 s.
