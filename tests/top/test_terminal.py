"""`top` in a real terminal."""

import re
import shlex
import signal
from contextlib import closing

import pytest

from tests.support.terminal import Terminal
from tests.support.tracing import GPUTAP
from tests.top.workloads import in_pod, row_of, start

TOP = [*GPUTAP, "top"]
TAKEN, GIVEN_BACK = b"\x1b[?1049h", b"\x1b[?1049l"


@pytest.fixture
def terminal(gputap, cleanup):
    def make(command=TOP, **variables):
        return cleanup.enter_context(closing(Terminal(command, gputap.environment | variables)))

    return make


def assert_restored(terminal):
    assert terminal.received.rfind(GIVEN_BACK) > terminal.received.rfind(TAKEN) >= 0
    assert not terminal.screen.cursor.hidden
    assert terminal.modes() == terminal.first_modes


def chosen(text):
    return next((line for line in text.splitlines() if line.startswith("▸")), "")


def test_a_crowd_fits_and_can_be_walked_through_at_any_size(gputap, terminal):
    gputap.collector(env={"GPUTAP_IDLE_AFTER_S": "1"})
    jobs = [
        (n // 4, b"" if n else b"gemm", in_pod(f"a-rather-long-job-name-w{n:02}", GIB=str(40 - n)))
        for n in range(30)
    ]
    start(gputap, *jobs)
    top = terminal()

    text = top.until(lambda text: all(each in text for each in ("29 findings", "  gemm", "q quit")))
    assert "w00" in chosen(text)
    assert re.search(r"\d+ more below", text)
    assert "Idle holder" in text
    assert text.splitlines()[-1].startswith("q quit")
    assert row_of(text, "w01") == ["0%", "39.0", "GiB", "0", "idle", "holder"]

    top.type("\x1b[B")
    text = top.until(lambda text: "w01" in chosen(text) and "no kernel was launched" in text)
    assert f"Idle holder · PID {chosen(text).split()[2]} " in text
    top.type("\x1b[6~" * 2 + "j" * 8 + "k")
    assert "more above" in top.until(lambda text: "w28" in chosen(text))

    for size in ((1, 1), (20, 4), (45, 9), (200, 60)):
        top.resize(*size)
        top.read()
    top.until(lambda text: "job-name-w00" in text and "job-name-w29" in text)
    top.type("q")
    assert top.wait() == 0
    assert_restored(top)


def test_it_follows_the_collector_and_the_processes_as_they_come_and_go(gputap, terminal):
    top = terminal()
    top.until("0 processes")
    workload = start(gputap, (0, b"gemm", in_pod("trainer")))
    top.until("no collector, so no times")

    collector = gputap.collector()
    top.until(lambda text: "4.00 ms" in text and "no times" not in text)
    collector.kill()
    text = top.until("no collector, so no times")
    assert row_of(text, "trainer")[0] == "-"

    workload.stdin.close()
    top.until("0 processes")
    top.type("\x03")
    assert top.wait() == 128 + signal.SIGINT
    assert_restored(top)


def test_names_stay_text_in_a_plain_locale_without_colour(gputap, terminal):
    gputap.collector()
    name = "\x1b]0;owned\x07\x1b[31m[red]核\r\n".encode() + b"\x9b"
    start(gputap, (0, name, in_pod("%1B[2Jpod")))
    top = terminal(LC_ALL="C", NO_COLOR="1")

    text = top.until("4.00 ms")

    assert r"\x1b]0;owned\x07\x1b[31m[red]??" in text
    assert r"\x1b[2Jpod" in text
    assert (top.received.isascii(), top.screen.title) == (True, "")
    assert not re.search(rb"\x1b\[[0-9;]*[349][0-9]m", top.received)
    top.process.terminate()
    assert top.wait() == 128 + signal.SIGTERM
    assert_restored(top)


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(terminal):
    shell = terminal(["sh", "-i"], PS1="ready> ", ENV="")
    shell.until("ready>")
    shell.type(f"{shlex.join(TOP)}\n")
    shell.until("q quit")

    shell.type("\x1a")
    shell.until(lambda _: b"Stopped" in shell.received)
    assert_restored(shell)

    shell.type("bg; sleep 1; echo slept $?\n")
    shell.until(lambda _: b"slept 0" in shell.received)
    assert_restored(shell)

    shell.screen.reset()
    shell.type("fg; echo status $?\n")
    shell.until("q quit")
    assert shell.modes() != shell.first_modes
    shell.type("q")
    shell.until(lambda _: b"status 0" in shell.received)
    assert_restored(shell)
