import os
import re
import signal
import sys

import pytest

from telemetry.collector.directory import segment_paths
from telemetry.native_hook.bindings import c
from tests.support import needs
from tests.support.commands import synthetic_program
from tests.support.tracing import wait_for

WAITING = synthetic_program("""
gpu.allocate(1, 3 << 30)
launch(42, b"_Z4gemmIfEvPT_")
print()
sys.stdin.read()
""")


def start_waiting(gputap):
    process = gputap.spawn(WAITING)
    process.stdout.readline()
    return process


def test_status_reads_the_totals_itself_when_there_is_no_collector(gputap):
    workload = start_waiting(gputap)
    (segment,) = segment_paths(gputap.directory)

    screen = gputap("status", env={"COLUMNS": "80"}).stdout.splitlines()

    assert "no collector" in screen[0]
    pid, *_, busy, memory, unit, kernels, top = screen[2].split()
    assert (pid, busy, memory, unit) == (str(workload.pid), "-", "3.00", "GiB")
    assert (kernels, top) == ("42", "gemm<float>")
    assert max(map(len, screen[1:])) <= 80
    assert segment.exists()


def test_a_late_collector_learns_names_and_totals_and_leaves_live_segments(gputap):
    start_waiting(gputap)
    collector = gputap.collector()

    (process,) = wait_for(gputap.processes)
    assert (process["kernels"], process["gpus"][0]["memory_bytes"]) == (42, 3 << 30)
    assert f"collector {collector.pid}" in gputap("status").stdout

    collector.send_signal(signal.SIGINT)
    assert collector.wait(20) == 0
    assert len(segment_paths(gputap.directory)) == 1
    assert not (gputap.directory / "collector.sock").exists()


def test_status_shows_what_a_run_is_tracing(gputap):
    gputap.start_run(WAITING).stdout.readline()

    wait_for(lambda: [process["kernels"] for process in gputap.processes()] == [42])


def test_a_second_collector_exits_and_names_the_first(gputap):
    first = gputap.collector()

    second = gputap("collect")

    assert second.returncode == 2
    assert f"process {first.pid} of user {os.geteuid()} already collects" in second.stderr


def test_a_collector_that_was_killed_leaves_nothing_in_the_way(gputap):
    first = gputap.collector()
    first.kill()
    first.wait()
    assert "no collector" in gputap("status").stdout

    assert f"collector {gputap.collector().pid}" in gputap("status").stdout


def test_a_collectors_level_is_asked_of_running_processes(gputap):
    start_waiting(gputap)
    gputap.collector(env={"GPUTAP_LEVEL": "off"})

    wait_for(lambda: [process["level"] for process in gputap.processes()] == ["off"])


def test_a_user_is_shown_only_their_own_processes(gputap):
    needs.root()
    start_waiting(gputap)
    gputap.collector()
    wait_for(gputap.processes)
    gputap.directory.chmod(0o755)
    as_nobody = """
import os, socket, sys
os.chdir(os.environ["GPUTAP_DIR"]); os.setuid(65534)
connection = socket.socket(socket.AF_UNIX); connection.connect("collector.sock")
connection.sendall(b"status\\n"); sys.stdout.write(connection.makefile().read())
"""

    assert '"processes":[]' in gputap.finish(gputap.spawn([sys.executable, "-c", as_nobody])).stdout


def test_a_suspended_collector_does_not_hide_its_processes(gputap):
    start_waiting(gputap)
    gputap.collector().send_signal(signal.SIGSTOP)

    screen = gputap("status", env={"PYTHONIOENCODING": "ascii"}).stdout

    assert "- its collector does not answer" in screen
    assert "gemm<float>" in screen


@pytest.mark.parametrize("with_collector", [False, True])
def test_status_shows_notes_and_names_unfinished_work(gputap, make_segment, with_collector):
    for pid, names, count in [(1, "a", 1), (2, "abc", 3), (3, "abcdefg", 9), (4, "a", 0)]:
        segment = make_segment(pid=pid)
        segment.stall([segment.add_op(n.encode(), launches=1) for n in names], 1, count=count)
    segment.header.notes[c.GT_NOTE_COUNTERS] = segment.string(b"no [b]counters\x1b")
    if with_collector:
        gputap.collector()
        wait_for(lambda: len(gputap.processes()) == 4)

    screen = gputap("status", env={"COLUMNS": "80"}).stdout
    processes = gputap.processes()

    assert re.findall(r"(\d: .*) has been unfinished for \d\d\.\d s", screen) == [
        "1: a",
        "2: one of a, b, c",
        "3: a launch (a, b, c, d, e, f, g or another)",
        "4: a launch",
    ]
    assert r"4: no [b]counters\x1b" in screen
    assert processes[3]["notes"] == [r"no [b]counters\x1b"]
    (gpu,) = processes[1]["gpus"]
    assert (gpu["oldest_suspects"], gpu["oldest_suspects_complete"]) == (["a", "b", "c"], True)
