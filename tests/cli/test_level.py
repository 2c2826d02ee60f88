import json
import signal
import sys
import time
import uuid
from contextlib import closing

import pytest

from telemetry.collector.live import live_processes
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.station import STATUS_REQUEST, ask, take_station
from telemetry.native_hook.bindings import c
from tests.support import needs
from tests.support.commands import synthetic_program
from tests.support.tracing import wait_for

WAITING = synthetic_program("print(); sys.stdin.read()")


def start(gputap, level="light"):
    process = gputap.spawn(WAITING, env={"GPUTAP_LEVEL": level})
    process.stdout.readline()
    return process


def levels(gputap):
    """As the hooks themselves show them, oldest process first."""
    found = []
    for process in live_processes(gputap.directory):
        with closing(SegmentFile(process.segment, "totals")) as segment:
            found.append(segment.control().level)
    return found


def start_collector(gputap, **settings):
    """Returns once it follows every process."""
    collector = gputap.collector(env={f"GPUTAP_{k.upper()}": v for k, v in settings.items()})
    count = len(levels(gputap))
    wait_for(lambda: len(json.loads(ask(gputap.directory, STATUS_REQUEST))["processes"]) == count)
    return collector


@pytest.mark.parametrize("with_collector", [False, True])
def test_only_the_process_named_changes_and_reset_takes_it_back(gputap, with_collector):
    first, second = start(gputap, "off"), start(gputap)
    if with_collector:
        start_collector(gputap)

    raised = gputap("level", "FULL", first.pid)
    assert levels(gputap) == ["full", "light"]
    reset = gputap("level", "reset", "--all")

    assert levels(gputap) == ["off", "light"]
    assert (raised.returncode, raised.stderr, reset.returncode) == (0, "", 0)
    assert raised.stdout.startswith(f"{first.pid} (python")
    assert raised.stdout.endswith(") went from off to full\n")
    assert [line.split(") ")[1] for line in reset.stdout.splitlines()] == [
        "went from full to off",
        "stays at light",
    ]
    assert str(second.pid) in reset.stdout


def test_a_process_under_run_is_reached(gputap):
    run = gputap.start_run(WAITING)
    run.stdout.readline()

    assert gputap("level", "full", "--all").returncode == 0

    gputap.finish(run)
    assert [process["level"] for process in gputap.summary()["processes"]] == ["full"]


def test_the_hook_ends_a_timed_change_with_nobody_there(gputap):
    start(gputap, "off")

    result = gputap("level", "full", "--all", "--for", "1.5")

    assert result.stdout.endswith("went from off to full for 1.50 s, then its own level\n")
    wait_for(lambda: levels(gputap) == ["off"])


def test_a_change_that_ends_gives_way_to_the_collectors_level(gputap):
    start(gputap, "off")
    start_collector(gputap, level="light")
    wait_for(lambda: levels(gputap) == ["light"])

    assert gputap("level", "full", "--all", "--for", "1.5s").stdout.endswith("then light\n")
    wait_for(lambda: levels(gputap) == ["light"])

    gputap("level", "full", "--all")
    assert gputap("level", "reset", "--all").stdout.endswith("from full to light\n")


@pytest.mark.parametrize("length", [[], ["--for", "1h"]])
def test_a_new_collector_keeps_a_change_and_replaces_the_last_collectors_level(gputap, length):
    changed, _ = start(gputap), start(gputap)
    first = start_collector(gputap, level="off")
    gputap("level", "full", changed.pid, *length)
    wait_for(lambda: levels(gputap) == ["full", "off"])
    first.kill()
    first.wait()

    start_collector(gputap)

    wait_for(lambda: levels(gputap)[1] == "light")
    time.sleep(0.3)
    assert levels(gputap) == ["full", "light"]


def test_max_level_is_not_exceeded(gputap):
    start(gputap, "off")
    alone = gputap("level", "full", "--all", env={"GPUTAP_MAX_LEVEL": "light"})
    start_collector(gputap, max_level="light")

    refused = gputap("level", "full", "--all")

    assert (alone.returncode, refused.returncode, refused.stdout) == (1, 1, "")
    assert "max_level is light in your settings" in alone.stderr
    assert "refuses: its max_level is light" in refused.stderr
    assert gputap("level", "light", "--all").stdout.endswith("from off to light\n")


def test_those_that_do_not_take_the_level_are_named(gputap, make_segment):
    aside = make_segment()
    aside.header.state, aside.header.reason = c.GT_STATE_ASIDE, aside.string(b"no room")
    stopped, running = start(gputap), start(gputap)
    stopped.send_signal(signal.SIGSTOP)

    result = gputap("level", "off", "--all")

    assert result.returncode == 1
    assert [line.split()[0] for line in result.stdout.splitlines()] == [str(running.pid)]
    assert "1234 (train) is left as it is: no room" in result.stderr
    assert f"gputap: {stopped.pid} (python" in result.stderr
    stopped.send_signal(signal.SIGCONT)
    wait_for(lambda: levels(gputap).count("off") == 2)


def test_a_pid_that_two_processes_have_is_refused_and_an_instance_id_is_not(gputap, make_segment):
    real = start(gputap)
    (real_id,) = (process.instance_id for process in live_processes(gputap.directory))
    namesake = make_segment(pid=real.pid)

    refused = gputap("level", "off", real.pid)

    assert refused.returncode == 2
    assert real_id in refused.stderr
    assert str(uuid.UUID(namesake.path.stem)) in refused.stderr
    assert gputap("level", "off", real_id[:8]).returncode == 0
    assert namesake.header.control.level_request == 0


def test_a_collector_that_does_not_know_the_request_is_not_gone_around(gputap):
    start(gputap)
    with take_station(gputap.directory) as listener:
        command = gputap.start("level", "full", "--all")
        listener.settimeout(60)
        with listener.accept()[0] as connection:
            connection.recv(64)  # All that the first release reads, before it hangs up.
        result = gputap.finish(command)

    assert (result.returncode, levels(gputap)) == (1, ["light"])
    assert "does not know this request; restart it" in result.stderr


def test_a_request_that_a_suspended_collector_missed_does_not_happen_later(gputap):
    start(gputap)
    collector = start_collector(gputap)
    collector.send_signal(signal.SIGSTOP)

    result = gputap("level", "full", "--all")
    collector.send_signal(signal.SIGCONT)

    assert (result.returncode, "does not answer" in result.stderr) == (1, True)
    assert ask(gputap.directory, STATUS_REQUEST)
    time.sleep(0.3)
    assert levels(gputap) == ["light"]


def request_for(gputap, **fields):
    ids = [process.instance_id for process in live_processes(gputap.directory)]
    body = {"level": "off", "duration_s": None, "instance_ids": ids, **fields}
    return f"level {json.dumps(body)}\n".encode()


def test_bad_requests_change_nothing_and_leave_the_collector_running(gputap):
    start(gputap)
    start_collector(gputap)
    unreadable = [
        request_for(gputap, level="max"),
        request_for(gputap, duration_s=1e300),
        request_for(gputap, duration_s=-1),
        request_for(gputap, instance_ids=["a"] * 5000),
        b'level {"instance_ids": ["\xff"]}\n',
        b"level " + b"[" * 100_000 + b"\n",
    ]

    for request in unreadable:
        assert "cannot read" in json.loads(ask(gputap.directory, request))["refusal"]
    for request in (b"dance\n", request_for(gputap)[:-1] + b" " * (1 << 20) + b"\n"):
        assert ask(gputap.directory, request) == b""

    assert gputap("level", "full", "--all").stdout.endswith("from light to full\n")


def test_a_user_cannot_change_anothers_process(gputap):
    needs.root()
    start(gputap)
    start_collector(gputap)
    gputap.directory.chmod(0o755)
    as_nobody = """
import os, socket, sys
os.chdir(os.environ["GPUTAP_DIR"]); os.setuid(65534)
connection = socket.socket(socket.AF_UNIX); connection.connect("collector.sock")
connection.sendall(sys.argv[1].encode()); sys.stdout.write(connection.makefile().read())
"""

    answer = gputap.finish(gputap.spawn([sys.executable, "-c", as_nobody, request_for(gputap)]))

    assert json.loads(answer.stdout) == {"own_level": None, "asked": [], "refusal": None}
    assert gputap("level", "full", "--all").stdout.endswith("from light to full\n")


def test_the_help_fits_a_terminal(gputap):
    assert max(map(len, gputap("level", "--help", env={"COLUMNS": "80"}).stdout.splitlines())) <= 80
