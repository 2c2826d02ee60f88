"""`gputap run` must be transparent to its command."""

import os
import pty
import shlex
import signal
import sys

import pytest

from tests.support.commands import synth, synthetic_program
from tests.support.tracing import GPUTAP, wait_for

COUNTS_SIGNALS = synthetic_program("""
seen = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: seen.append(number))
launch(7)
print("ready")
while not seen:
    time.sleep(0.01)
time.sleep(0.5)
print("signals:", *seen)
""")


def test_streams_status_and_descriptors_pass_through(gputap):
    reading, writing = os.pipe()
    script = f"cat; echo oops >&2; echo extra >/dev/fd/{writing}; exit 42"

    result = gputap.finish(gputap.start_run(["sh", "-c", script], pass_fds=[writing]), "input\n")

    assert (result.returncode, result.stdout) == (42, "input\n")
    assert result.stderr.startswith("oops\n")
    assert os.read(reading, 100) == b"extra\n"
    os.close(reading), os.close(writing)


def test_the_command_sees_only_the_hooks_variables_added(gputap):
    gputap.environment = {"PATH": os.environ["PATH"], "GPUTAP_DIR": str(gputap.directory)}

    lines = gputap.run(["env"], "--level", "full").stdout.splitlines()

    added = {
        "LD_PRELOAD",
        "HSA_TOOLS_LIB",
        "HSA_TOOLS_ROCPROFILER_V1_TOOLS",
        "ASAN_OPTIONS",
        "GPUTAP_LEVEL",
    }
    assert {line.partition("=")[0] for line in lines} == {*gputap.environment, *added}


def test_the_commands_own_flags_are_left_alone(gputap):
    assert gputap("run", "echo", "--level", "--", "-h").stdout == "--level -- -h\n"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_death_by_a_signal_is_passed_on_after_the_summary(gputap, number, tmp_path):
    result = gputap.run(
        synthetic_program(f"launch(3); os.kill(os.getpid(), {number})"), cwd=tmp_path
    )

    assert (result.returncode, gputap.summary()["kernels"]) == (-number, 3)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_exactly_once(gputap, send, number):
    run = gputap.start_run(COUNTS_SIGNALS, start_new_session=True)
    assert run.stdout.readline() == "ready\n"

    send(run.pid, number)

    result = gputap.finish(run)
    assert (result.returncode, result.stdout) == (0, f"signals: {number:d}\n")
    assert gputap.summary()["kernels"] == 7


def test_signals_to_the_group_in_quick_succession_are_not_repeated(gputap):
    run = gputap.start_run(COUNTS_SIGNALS, start_new_session=True)
    run.stdout.readline()

    for number in (signal.SIGTERM, signal.SIGINT):
        os.killpg(run.pid, number)

    assert sorted(gputap.finish(run).stdout.split()[1:]) == ["15", "2"]


@pytest.mark.parametrize("number", [signal.SIGXCPU, signal.SIGRTMIN + 3])
def test_rarer_signals_are_passed_on_too(gputap, number, tmp_path):
    run = gputap.start_run(["sh", "-c", "echo; exec sleep 60"], cwd=tmp_path)
    run.stdout.readline()

    run.send_signal(number)

    assert run.wait(20) == -number
    assert "no GPU was used" in run.stderr.readline()


def test_the_status_survives_a_caller_that_ignores_its_children(gputap):
    asks = "import signal; print(signal.getsignal(signal.SIGCHLD).name); exit(7)"
    command = ["env", "--ignore-signal=CHLD", *GPUTAP, "run", sys.executable, "-c", asks]

    result = gputap.finish(gputap.spawn(command))

    assert (result.returncode, result.stdout) == (7, "SIG_IGN\n")


def test_a_script_with_no_first_line_runs_as_a_shell_would_run_it(gputap, tmp_path):
    script = tmp_path / "script"
    script.write_text("echo $1")
    script.chmod(0o755)

    assert gputap.run([script, "hello"]).stdout == "hello\n"


def test_ctrl_c_in_a_terminal_ends_the_command_and_still_gives_the_summary(gputap):
    terminal, other_end = pty.openpty()
    # Python sleeps through a signal that comes just before a sleep, so these are short.
    naps = "[time.sleep(0.1) for _ in range(600)]"
    program = synthetic_program(f"launch(7, b'interrupted_kernel'); print('ready'); {naps}")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    run = gputap.spawn(["setsid", "--ctty", *GPUTAP, "run", "--", *program], **streams)
    screen = bytearray()

    def shows(text):
        screen.extend(os.read(terminal, 65536))
        return text in screen

    wait_for(lambda: shows(b"ready"))
    os.write(terminal, b"\x03")

    wait_for(lambda: shows(b"Nothing was lost"))
    assert b"interrupted_kernel" in screen
    assert run.wait(20) == -signal.SIGINT
    os.close(terminal), os.close(other_end)


def test_a_signal_ignored_by_the_caller_stays_ignored(gputap):
    asks = [sys.executable, "-c", "import signal; print(signal.getsignal(signal.SIGHUP).name)"]

    assert gputap.finish(gputap.spawn(["nohup", *GPUTAP, "run", *asks])).stdout == "SIG_IGN\n"


def test_the_summary_covers_every_process_and_the_directory_is_left_clean(gputap):
    script = " ".join(
        f"{shlex.join(synth(n))} {then}" for n, then in ((1, "&"), (20, ";"), (300, ";"))
    )

    result = gputap.run(["sh", "-c", f"{script} wait"])

    assert gputap.summary()["kernels"] == 321
    assert "3 processes" in result.stderr
    assert not any(gputap.directory.glob("*/*"))


def test_a_daemon_is_not_waited_for_and_the_summary_says_so(gputap):
    daemon = shlex.join(synthetic_program("launch(5); print(); sys.stdin.read()"))
    run = gputap.start_run(["sh", "-c", f"exec 3<&0; ({daemon} <&3 2>/dev/null &) | head -1"])

    assert run.wait(30) == 0
    assert gputap.summary()["kernels"] == 5
    assert "1 process outlived the command" in gputap.finish(run).stderr


def test_a_program_that_never_touches_a_gpu_is_told_so(gputap):
    result = gputap.run(["true"])

    assert "no GPU was used" in result.stderr
    assert (gputap.summary()["kernels"], gputap.summary()["lost"]) == (0, 0)


def test_an_applications_own_telemetry_module_is_no_obstacle(gputap, tmp_path):
    (tmp_path / "telemetry.py").write_text("print('the application')")
    command = [sys.executable, "-c", "import telemetry"]

    result = gputap.run(command, env={"PYTHONPATH": str(tmp_path)}, cwd=tmp_path)

    assert (result.returncode, result.stdout) == (0, "the application\n")


def test_a_fault_in_the_collector_does_not_cost_the_command_its_status(gputap):
    sabotaged = (
        "import sys, gputap.__main__, telemetry.exporters.summary as summary;"
        "summary.SummaryBuilder.add = lambda *_: 1 / 0; sys.exit(gputap.__main__.main())"
    )
    program = synthetic_program("time.sleep(0.5); print('done'); sys.exit(9)")

    result = gputap.finish(gputap.spawn([sys.executable, "-c", sabotaged, "run", *program]))

    assert (result.returncode, result.stdout) == (9, "done\n")
    assert "the collector failed" in result.stderr
