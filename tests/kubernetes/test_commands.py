"""The commands, as `kubectl exec` runs them beside a collector that knows pods."""

import os

import pytest

from telemetry.cli.status import _status_of
from telemetry.config import Settings
from tests.support.commands import synthetic_program
from tests.support.tracing import wait_for

WAITING = "launch(5); print(); sys.stdin.read()"
PLACES = [("lab", "train-0"), ("lab", "train-0"), ("web", "train-0")]


@pytest.fixture
def pids(gputap):
    gputap.collector()
    started = []
    for index, (namespace, pod) in enumerate(PLACES):
        said = f"k8s.namespace.name={namespace},k8s.pod.name={pod},k8s.container.name=main"
        program = synthetic_program(WAITING, gpu_index=index)  # Sharing one would earn a note.
        started.append(gputap.spawn(program, env={"OTEL_RESOURCE_ATTRIBUTES": said}))
        started[-1].stdout.readline()
    wait_for(lambda: [each["kernels"] for each in gputap.processes()] == [5, 5, 5])
    return [str(process.pid) for process in started]


def test_status_level_and_dump_go_by_pod(gputap, pids, tmp_path):
    _, lab, web = gputap("status").stdout.split("\n\n")[:3]
    assert [line.split()[0] for line in lab.splitlines()] == ["lab/train-0", "PID", *pids[:2]]
    assert web.startswith("web/train-0 · main\n")
    assert [each["pod"] for each in gputap.processes()] == ["/".join(each) for each in PLACES]

    changed = gputap("level", "full", "lab/train-0").stdout
    assert [line.split()[0] for line in changed.splitlines()] == pids[:2]
    assert "of 1 process " in gputap("dump", "web/train-0", "--output", tmp_path / "t").stderr
    assert "no pod 'lab/train'" in gputap("level", "full", "lab/train").stderr
    assert "no pod 'lab/train'" in gputap("dump", "lab/train", "--output", tmp_path / "t").stderr


def test_without_a_collector_level_asks_for_a_pid(gputap):
    assert "give a PID" in gputap("level", "full", "lab/train-0").stderr


def test_while_a_sidecar_is_down_status_still_shows_another_users_process(gputap, monkeypatch):
    workload = gputap.spawn(synthetic_program(WAITING), env={"GPUTAP_PRIVATE": "false"})
    workload.stdout.readline()
    monkeypatch.setattr(os, "geteuid", lambda: 65532)
    assert [each.pid for each in _status_of(gputap.directory, Settings()).processes] == [
        workload.pid
    ]
