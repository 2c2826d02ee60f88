"""A collector with a user of its own and no capability, and workloads of other users."""

import stat
import sys
import time
from pathlib import Path

import pytest

from telemetry.collector.directory import segment_paths
from tests.support.tracing import wait_for
from tests.tenants.rig import (
    ALICE,
    BOB,
    COLLECTOR,
    launch,
    launches_by,
    log_of,
    make_folder,
    series,
    share_with,
)

_OPEN = "import sys; open(sys.argv[1], 'rb')"


def test_a_sidecar_reads_controls_and_removes_the_segments_of_any_user(volume):
    collector = volume.collect({"OTEL_RESOURCE_ATTRIBUTES": "k8s.pod.name=train-0"})
    workload = volume.workload(ALICE, {"GPUTAP_PRIVATE": "false", "GPUTAP_CONTAINER": "main"})
    launch(workload, 25)

    wait_for(lambda: launches_by(collector, "k8s_container_name") == {"main": 25})
    assert series(collector)[0]["k8s_pod_name"] == "train-0"
    assert "went from light to full" in volume.command(COLLECTOR, "level", "full", "--all").stdout
    workload.stdin.close()
    wait_for(lambda: (series(collector), not segment_paths(volume.directory))[1])


def test_users_of_a_host_see_and_control_only_their_own(host):
    collector = host.collect()
    alice, bob = host.workload(ALICE), host.workload(BOB)
    launch(alice, 3)
    launch(bob, 4)
    wait_for(lambda: launches_by(collector, "process_pid") == {str(alice.pid): 3, str(bob.pid): 4})
    (alices,) = (host.directory / str(ALICE)).iterdir()

    assert "PermissionError" in host.finish(host.python(BOB, _OPEN, alices)).stderr
    assert [process["pid"] for process in host.seen_by(BOB)] == [bob.pid]
    changed = host.command(BOB, "level", "off", "--all").stdout
    python = Path(sys.executable).name
    assert changed.split() == f"{bob.pid} ({python}) went from light to off".split()
    levels = [(ALICE, "light"), (BOB, "off")]
    wait_for(lambda: [(each["uid"], each["level"]) for each in host.seen_by(COLLECTOR)] == levels)
    alice.stdin.close()
    wait_for(lambda: (series(collector), not alices.exists())[1])


def test_a_user_whose_folders_name_is_taken_is_traced_all_the_same(host):
    make_folder(host.directory / str(ALICE), 0o777, BOB)
    collector = host.collect()
    workload = host.workload(ALICE)
    launch(workload, 5)

    wait_for(lambda: launches_by(collector, "process_pid") == {str(workload.pid): 5})
    assert not any((host.directory / str(ALICE)).iterdir())
    workload.stdin.close()
    wait_for(lambda: (series(collector), len(list(host.directory.glob("[0-9]*"))) == 1)[1])


@pytest.mark.parametrize("flaw", ["no ACL", "open to the group", "anyone's parent", "older folder"])
def test_a_directory_that_is_not_set_up_so_keeps_segments_private(volume, flaw):
    if flaw == "older folder":
        make_folder(volume.directory / str(ALICE), 0o700, ALICE)
    if flaw != "no ACL":
        share_with(volume.directory, BOB, group_rights=7 * (flaw == "open to the group"))
    if flaw == "anyone's parent":
        volume.directory.parent.chmod(0o1777)

    volume.workload(ALICE)

    (path,) = segment_paths(volume.directory)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o700, 0o600]


def test_a_folder_that_stays_closed_to_the_collector_is_told_of_once(host):
    make_folder(host.directory / str(ALICE), 0o700, ALICE)  # As an earlier release's hook does.
    time.sleep(1.1)
    collector = host.collect()
    launch(host.workload(BOB), 1)
    wait_for(lambda: series(collector))

    (line,) = (line for line in log_of(collector).splitlines() if "is closed" in line)
    assert f"{host.directory}/{ALICE} is closed to this user" in line


def test_top_says_of_yours_only_to_those_who_do_not_see_all(host):
    collector = host.collect()
    launch(host.workload(ALICE), 1)
    wait_for(lambda: series(collector))

    assert "1 process of yours on" in host.command(ALICE, "top").stdout
    assert "1 process on" in host.command(COLLECTOR, "top").stdout


def test_the_collectors_user_can_call_another_users_hook(host):
    """As `thread-trace` does. This stands in for the AMD hook's side of the call."""
    hook = """
    import glob, socket
    print("ready")
    while not (calls := glob.glob(f"{os.environ['GPUTAP_DIR']}/{os.geteuid()}/*.call")):
        time.sleep(0.01)
    sys.stdin.readline()
    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    line.connect(calls[0])
    print(line.recv(100).decode())
    """
    caller = """if True:
    import pathlib, sys
    from telemetry.collector.call import call_hook
    from telemetry.collector.segment_file import SegmentFile
    path = pathlib.Path(sys.argv[1])
    segment = SegmentFile(path, "metrics")
    segment.reader.request_call = lambda number: print("ringing")
    with call_hook(path, segment, b"hello"):
        pass
    """
    workload = host.workload(ALICE, body=hook)

    calling = host.python(COLLECTOR, caller, *segment_paths(host.directory))

    assert calling.stdout.readline() == "ringing\n", calling.stderr.read()
    assert host.finish(workload, "\n").stdout == "hello\n"


def test_a_user_cannot_keep_others_from_the_socket(host):
    make_folder(host.directory / "collector.sock", 0o700, BOB)
    hog = """if True:
    import os, select, socket, sys
    lines = [socket.socket(socket.AF_UNIX) for _ in range(40)]
    for line in lines:
        line.connect(os.environ["GPUTAP_DIR"] + "/collector.sock")
    lines[-1].recv(1)
    print(len(lines) - len(select.select(lines, [], [], 0)[0]))
    """
    host.collect()

    assert int(host.finish(host.python(BOB, hog)).stdout) <= 8
