"""Node mode alone: pods that share a collector, and what the plugin does to a node."""

import os
import signal
from pathlib import Path

import pytest

from tests.cluster import manifests
from tests.cluster.images import GPUTAP
from tests.cluster.kube import Refused, kubectl, run, until
from tests.testbed.programs import eventually

DIRECTORY = Path("/run/gputap")
MISCHIEF = ("truncate", "corrupt", "litter")


@pytest.fixture(scope="module")
def agent(release):
    return release.ensure("node")


@pytest.fixture(scope="module")
def team(agent, make_namespace):
    """Its quota is used up by these pods as they are written."""
    team = make_namespace("team")
    memory = {"limits": {manifests.GPU: 1, "memory": "1Gi"}}
    team.kubectl("create", "quota", "tight", "--hard=limits.memory=2Gi")
    until(lambda: team.get("quota", "tight")["status"], "the quota")
    read_only = [{"name": "own", "mountPath": "/run/gputap", "readOnly": True}]
    team.create(
        manifests.pod("neighbour", resources=memory),
        manifests.pod(
            "in-the-way",
            seconds=1,
            resources=memory,
            volumeMounts=read_only,
            spec={"volumes": [{"name": "own", "emptyDir": {}}]},
        ),
    )
    team.wait_until_started("neighbour")
    return team


@pytest.fixture(scope="module")
def rogues(team, make_namespace):
    """They have all done their worst, while the neighbour ran."""
    rogues = make_namespace("rogues")
    script = Path(__file__).with_name("mischief.py").read_text()
    flood = ["gputap", "synth", "--kernels", "500000", "--names", "3000"]
    uid = team.get("pod", "neighbour")["metadata"]["uid"]
    claim = f"k8s.namespace.name={team.name},k8s.pod.name=neighbour,k8s.pod.uid={uid}"
    rogues.create(
        *(manifests.pod(kind, command=["python3", "-c", script, kind]) for kind in MISCHIEF),
        manifests.pod("flood", image=GPUTAP, command=flood),
        manifests.pod("impostor", seconds=2, env={"OTEL_RESOURCE_ATTRIBUTES": claim}),
    )
    for name in (*MISCHIEF, "flood", "impostor"):
        rogues.wait_for_phase(name, "Succeeded")
    return rogues


def folder_of(namespace, pod):
    return DIRECTORY / f"pods/{namespace.get('pod', pod)['metadata']['uid']}_main"


def status_of(agent, container):
    statuses = agent.get("pod", agent.pod())["status"]["containerStatuses"]
    return next(status for status in statuses if status["name"] == container)


def pid_of(*last_arguments):
    """The tests and the node share a PID namespace, which holds nothing else."""
    wanted = "\0".join(last_arguments).encode()
    (pid,) = (
        int(process.name)
        for process in Path("/proc").glob("[0-9]*")
        if wanted in _command_line(process)
    )
    return pid


def _command_line(process):
    try:
        return (process / "cmdline").read_bytes()
    except OSError:
        return b""


def test_a_restricted_pod_under_a_full_quota_is_traced_with_its_spec_unchanged(team, stores):
    until(lambda: stores.launches(team, "neighbour"), "the neighbour's launches")

    assert "gputap" not in str(team.get("pod", "neighbour")["spec"])


def test_a_pod_sees_its_own_segments_and_cannot_change_the_hooks(team, rogues):
    seen = team.exec("neighbour", "find", "/run/gputap/segments/..", "-type", "f").split()
    (own,) = folder_of(team, "neighbour").glob("segments/*/*.seg")

    assert {Path(path).name for path in seen} == {own.name, "libgputap_cuda.so", "libgputap_hsa.so"}
    with pytest.raises(Refused, match="Read-only file system"):
        team.exec("neighbour", "touch", "/run/gputap/lib/libgputap_hsa.so")


def test_a_folder_fills_up_at_its_own_limits(rogues):
    assert "0 blocks and 0 files left" in rogues.logs("litter")


def test_a_pod_that_claims_anothers_name_is_reported_under_its_own(rogues, stores):
    eventually(lambda: stores.launches(rogues, "impostor"), rogues.launches("impostor"))


def test_a_pod_with_a_mount_where_ours_belong_runs_untraced(team, agent):
    assert team.launches("in-the-way") == {"sim_busy_gemm": 10}
    assert "in-the-way/main starts untraced: its mount" in agent.logs(agent.pod(), "plugin")


def test_a_running_container_keeps_its_hooks_when_the_node_is_cleaned(team):
    run("umount", "--lazy", DIRECTORY / "lib")

    assert "libgputap_cuda.so" in team.exec("neighbour", "cat", "/proc/self/maps")


def test_rogues_change_nothing_for_their_neighbour(team, rogues, stores, agent):
    team.stop("neighbour")

    assert status_of(agent, "collector")["restartCount"] == 0, agent.kubectl(
        "logs", agent.pod(), "--previous"
    )
    eventually(lambda: stores.launches(team, "neighbour"), team.launches("neighbour"))
    lost = f"last_over_time(gputap_events_lost_total{stores.selector(team, 'neighbour')}[1h]) > 0"
    assert stores.backends.promql(lost, "gputap_loss_cause") == {}
    assert len({each["service.instance.id"] for each in stores.resources(team, "neighbour")}) == 1
    assert stores.total("gputap_kernel_launches_total", rogues, "flood") == 500_000


def test_the_collector_has_no_privilege_and_no_token(agent):
    def shell(command):
        return agent.exec(agent.pod(), "sh", "-c", command, container="collector").split()

    assert shell("grep -E '^(Uid|CapPrm)' /proc/1/status") == [
        *("Uid:", "65532", "65532", "65532", "65532"),
        *("CapPrm:", "0" * 16),
    ]
    assert not shell("find /var/run/secrets 2>/dev/null; true")


@pytest.mark.parametrize("request_", ["get secrets", "list configmaps", "patch pods", "get nodes"])
def test_the_plugin_may_only_watch_pods_namespaces_and_its_policy(agent, request_):
    account = "--as=system:serviceaccount:gputap:gputap-node"

    with pytest.raises(Refused):
        kubectl("auth", "can-i", *request_.split(), account, "--namespace=gputap")


def test_ended_pods_folders_are_unmounted_and_removed(team, rogues):
    """A rogue's may wait out the grace period, since junk can look like a segment."""
    folders = [folder_of(team, "neighbour"), folder_of(rogues, "flood")]

    until(lambda: not any(map(os.path.exists, folders)), "the folders' removal")

    assert not any(str(folder) in Path("/proc/mounts").read_text() for folder in folders)


def test_pods_start_while_the_plugin_hangs_and_are_traced_once_it_is_back(agent, make_namespace):
    namespace = make_namespace("meanwhile")
    plugin = pid_of("telemetry.cli.pod", "nri")
    registrations = agent.logs(agent.pod(), "plugin").count("registered with")

    os.kill(plugin, signal.SIGSTOP)
    try:
        namespace.create(manifests.pod("during", command=["cat", "/proc/self/maps"]))
        namespace.wait_for_phase("during", "Succeeded")
    finally:
        os.kill(plugin, signal.SIGCONT)
    until(
        lambda: agent.logs(agent.pod(), "plugin").count("registered with") > registrations,
        "the plugin registering again",
    )
    namespace.create(manifests.pod("after", command=["cat", "/proc/self/maps"]))
    namespace.wait_for_phase("after", "Succeeded")

    assert "libgputap" not in namespace.logs("during")
    assert "libgputap" in namespace.logs("after")
