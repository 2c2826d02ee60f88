"""A node's collector, and the folders that its plugin makes."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import trio.testing

from telemetry.collector.directory import pod_folders, segment_paths
from telemetry.collector.origin import pod_origin, read_pod
from telemetry.collector.watches import watch_mounts
from telemetry.errors import SegmentError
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
    watches_of,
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


def mount_tmpfs(folder, cleanup):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    cleanup.callback(subprocess.run, ["umount", "--lazy", folder])


async def test_a_mount_is_announced_and_quiet_is_not(node, cleanup, nursery):
    changes = []
    nursery.start_soon(watch_mounts, lambda: changes.append(None))
    await trio.testing.wait_all_tasks_blocked(0.05)
    changes.clear()

    mount_tmpfs(node.directory, cleanup)

    await trio.testing.wait_all_tasks_blocked(0.05)
    assert changes


def test_a_pod_that_comes_and_goes_leaves_nothing_behind(node, cleanup):
    collector = node.collect()
    pod = Pod(node.directory, "late")
    wait_for(lambda: watches_of(collector) == 4)
    with ExitStack() as mounted:
        mount_tmpfs(pod.segments, mounted)
        workload = node.workload(ALICE, pod.env)
        launch(workload, 3)
        wait_for(lambda: launches_by(collector, "k8s_pod_name") == {"late": 3})
    shutil.rmtree(pod.folder)
    launch(workload, 4)
    workload.stdin.close()

    assert "ended: 7 kernels" in collector.stderr.readline()
    assert launches_by(collector, "k8s_pod_name") == {"late": 7}
    wait_for(lambda: not list(node.directory.glob("checkpoints-*/*+*")))
    wait_for(lambda: watches_of(collector) == 2)


def test_two_pods_on_one_gpu_each_have_their_own_figure(node):
    """One of them then runs out of memory, and is not told the other's name."""
    body = """
    op, began = gpu.op(b"k"), boot_ns()
    gpu.allocate(1, 1 << 30)
    time.sleep(0.2)
    gpu.launch(op, queue, began, began, began + int(os.environ["BUSY_MS"]) * 10**6)
    print("ready")
    sys.stdin.readline()
    gpu.allocate(2, 1 << 40, error="out_of_memory")
    sys.stdin.read()
    """
    collector, workloads = node.collect(), []
    for name, busy_ms in [("red", "30"), ("blue", "10")]:
        env = {"BUSY_MS": busy_ms}
        workloads += [node.workload(0, Pod(node.directory, name, name).env | env, body)]

    def busy():
        found = series(collector, "gputap_busy_time_seconds_total")
        return {each["k8s_pod_name"]: round(each["value"], 3) for each in found}

    wait_for(lambda: busy() == {"red": 0.03, "blue": 0.01})
    print(file=workloads[0].stdin, flush=True)
    finding = collector.stderr.readline()
    assert "in red/red, main)" in finding
    (red, _) = node.seen_by(COLLECTOR)
    assert "1 other process holds 1" in str(red["findings"])
    assert "blue" not in finding + str(red)


def test_a_process_whose_pod_is_unknown_is_reported_without_one(node):
    pod = Pod(node.directory, "train-0")
    (pod.folder / "pod.json").write_text('{"version": 1, "attrib')
    collector = node.collect()
    launch(node.workload(ALICE, pod.env | {"OTEL_RESOURCE_ATTRIBUTES": "k8s.pod.name=claimed"}), 7)

    wait_for(lambda: launches_by(collector, "k8s_pod_name") == {None: 7})
    assert "pod.json is damaged" in collector.stderr.readline()


@pytest.mark.parametrize("opened", ["", "pods", None])
def test_pods_are_not_trusted_where_others_can_write(node, opened):
    Pod(node.directory, "any")
    assert pod_folders(node.directory)

    if opened is None:
        os.chown(node.directory / "pods", BOB, 0)
    else:
        (node.directory / opened).chmod(0o1777)

    assert not pod_folders(node.directory)


def test_the_first_format_of_a_pods_file_opens(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "fixtures/pod-v1.json", tmp_path / "pod.json")

    pod = read_pod(tmp_path)

    assert (pod.level, pod_origin(tmp_path, pod).tenant) == ("full", "pod ml/train-0")


@pytest.mark.parametrize(
    ("contents", "words"),
    [('{"version": 2}', "upgrade the collector"), ('{"version": 1, "attrib', "is damaged")],
)
def test_a_pods_file_that_cannot_be_used_says_why(tmp_path, contents, words):
    (tmp_path / "pod.json").write_text(contents)

    with pytest.raises(SegmentError, match=words):
        read_pod(tmp_path)


def test_top_names_the_pod_and_the_container(node):
    collector = node.collect()
    launch(node.workload(ALICE, Pod(node.directory, "train-0").env), 7)
    wait_for(lambda: series(collector))

    screen = node.command(COLLECTOR, "top").stdout

    assert "team-a/train-0 · main" in screen, screen
