"""What `top` says, read from a pipe."""

import os
import signal
import socket
import sys
import threading

import pytest

from telemetry.collector.station import ACTIVITY_REQUEST, ask
from tests.support import needs
from tests.support.impatient import IMPATIENT
from tests.support.tracing import wait_for
from tests.top.workloads import in_pod, program, row_of, start, started

UNTRACED = "import os, sys; os.memfd_create('/dev/nvidia0'); print(flush=True); sys.stdin.read()"
WIDE = {"COLUMNS": "132"}


def number(text):
    return float(text.strip("~≤%"))


def frame_with(gputap, *words):
    def frame():
        text = gputap("top", env=WIDE).stdout
        return all(word in text for word in words) and text

    return wait_for(frame, timeout=60)


def test_each_kind_of_process_is_told_apart(gputap):
    gputap.collector(env={"GPUTAP_IDLE_AFTER_S": "2"})
    start(
        gputap,
        (0, b"_Z4gemmILi128EEvv", in_pod("trainer", RANK="7", GPUTAP_LEVEL="full")),
        (1, b"", in_pod("notebook")),
        (2, b"unseen", in_pod("dark", GPUTAP_LEVEL="off")),
    )
    started(gputap.start("run", "--", *program((3, b"in_a_run", {"RANK": "12"}))))
    untraced = gputap.spawn([sys.executable, "-c", UNTRACED])
    untraced.stdout.readline()

    text = frame_with(gputap, "Idle holder", "in_a_run", "last 5 s")

    share, *memory, launches, _, level = row_of(text, "trainer #7")
    assert (memory, level) == (["3.00", "GiB"], "full")
    assert (number(share), number(launches)) == pytest.approx((40, 100), rel=0.3)
    assert row_of(text, "gemm<128>")[-3:] == ["100%", "4.00", "ms"]
    assert row_of(text, "notebook") == ["0%", "3.00", "GiB", "0", "idle", "holder"]
    assert row_of(text, "dark") == ["-", "3.00", "GiB", "-", "level", "off"]
    assert row_of(text, "rank 12")[-1] == "traced"
    assert row_of(text, f" {untraced.pid} ")[1:] == ["-", "-", "-", "not", "traced"]
    assert "its LD_PRELOAD lacks the hook" in text
    assert (text.count("gputap top"), "\x1b" in text) == (1, False)


def test_with_no_collector_it_has_counts_and_says_that_it_has_no_times(gputap):
    start(gputap, (0, b"_Z4gemmv", in_pod("trainer")), (1, b"", in_pod("notebook")))

    text = gputap("top", env=WIDE).stdout

    assert "no collector, so no times" in text
    share, *_, launches, _ = row_of(text, "trainer")
    assert (share, number(launches) > 0) == ("-", True)
    assert row_of(text, "  gemm")[1:] == ["-", "-", "-"]
    assert row_of(text, "notebook") == ["0%", "3.00", "GiB", "0", "idle"]


def test_a_collector_that_is_suspended_is_named(gputap):
    start(gputap, (0, b"gemm", {}))
    gputap.collector().send_signal(signal.SIGSTOP)

    top = gputap.spawn([*IMPATIENT, "top", "--frames", "100"])

    assert any("does not answer" in line for line in top.stdout)
    assert any(line.startswith("  gemm") for line in top.stdout)


def test_a_collector_that_does_not_know_the_request_is_done_without(gputap, cleanup):
    def hang_up():
        with listener.accept()[0] as client:
            client.recv(100)

    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    folder = os.open(gputap.directory, os.O_PATH)
    cleanup.callback(os.close, folder)
    listener.bind(f"/proc/self/fd/{folder}/collector.sock")
    listener.listen()
    threading.Thread(target=hang_up, daemon=True).start()

    assert "of another release" in gputap("top").stdout


def test_it_prints_as_many_frames_as_asked_and_ends_quietly_with_its_pipe(gputap):
    two, endless = gputap.start("top", "--frames", 2), gputap.start("top", "--frames", 10**6)
    endless.stdout.readline()
    endless.stdout.close()

    assert (endless.wait(60), endless.stderr.read()) == (128 + signal.SIGPIPE, "")
    assert gputap.finish(two).stdout.count("gputap top") == 2


def test_a_user_is_told_only_of_their_own_processes(gputap):
    needs.root()
    gputap.collector()
    start(gputap, (0, b"private_kernel", {}))
    wait_for(lambda: b"private_kernel" in ask(gputap.directory, ACTIVITY_REQUEST))
    gputap.directory.chmod(0o755)
    folder = os.open(gputap.directory, os.O_RDONLY)

    os.seteuid(54321)
    try:
        answer = ask(f"/proc/self/fd/{folder}", ACTIVITY_REQUEST)
    finally:
        os.seteuid(0)
        os.close(folder)

    assert answer.endswith(b'"processes":[]}')
