"""A node's collector, and the folders that its plugin makes."""

import shutil

from telemetry.collector.directory import segment_paths
from tests.support.tracing import wait_for
from tests.tenants.rig import (
    ALICE,
    BOB,
    COLLECTOR,
    Pod,
    launch,
    launches_by,
    level_in,
    log_of,
    series,
)


def test_a_process_is_of_the_pod_where_its_segment_lies(node):
    collector = node.collect()
    pod = Pod(node.directory, "train-0")
    claims = "k8s.pod.name=other,k8s_pod_name=other,k8s.job.name=other,host.name=other,team=vision"
    claims += ",service_instance_id=other,service.name=mine"
    env = {"OTEL_RESOURCE_ATTRIBUTES": claims, "GPUTAP_CONTAINER": "other"}
    launch(node.workload(ALICE, pod.env | env), 7)

    wait_for(lambda: launches_by(collector, "k8s_pod_name") == {"train-0": 7})

    (labels,) = series(collector)
    assert "other" not in str(labels)
    assert (labels["host_name"], labels["k8s_container_name"]) == ("node-7", "main")
    assert (labels["job"], labels["team"]) == ("mine", "vision")


def test_a_copy_of_a_segment_does_not_take_its_identity_even_at_a_restart(node):
    honest, other = Pod(node.directory, "honest"), Pod(node.directory, "a-copier")
    collector = node.collect()
    workload = node.workload(ALICE, honest.env)
    launch(workload, 10)
    wait_for(lambda: launches_by(collector, "k8s_pod_name") == {"honest": 10})
    (before,) = series(collector)
    log_of(collector)
    shutil.copytree(honest.segments / str(ALICE), other.segments / str(ALICE))
    launch(workload, 5)

    collector = node.collect()

    totals = {"honest": 15, "a-copier": 10}
    wait_for(lambda: launches_by(collector, "k8s_pod_name") == totals)
    assert before | {"value": 15} in series(collector)
    assert str(honest.folder) not in log_of(collector)  # Its checkpoint was found.
    assert not list(node.directory.glob("pods/**/checkpoints-*"))


def test_each_pod_has_a_level_and_off_beats_a_users_change(node):
    first, second = Pod(node.directory, "first"), Pod(node.directory, "second")
    collector = node.collect()
    workloads = [node.workload(ALICE, first.env), node.workload(BOB, second.env)]

    def levels():
        return [level_in(each.segments) for each in (first, second)]

    first.set_level("full")
    wait_for(lambda: levels() == ["full", "light"])
    assert node.command(COLLECTOR, "level", "full", "--for", "1h", "--all").returncode == 0
    second.set_level("off")
    wait_for(lambda: levels() == ["full", "off"])
    refused = node.command(COLLECTOR, "level", "light", "--all")
    assert (refused.returncode, levels()) == (1, ["light", "off"])
    assert "the operator has switched its tracing off" in refused.stderr
    second.set_level(None)
    wait_for(lambda: levels() == ["light", "light"])

    for workload in workloads:
        workload.stdin.close()
    wait_for(lambda: (series(collector), not segment_paths(node.directory))[1])
