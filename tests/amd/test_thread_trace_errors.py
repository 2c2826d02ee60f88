"""`gputap thread-trace` says why it cannot trace, and leaves nothing behind."""

import os
import signal
import time
from contextlib import closing

import pytest

from telemetry.collector.call import call_hook
from telemetry.collector.directory import segment_paths
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.thread_trace.kernels import launched_kernels
from telemetry.collector.thread_trace.protocol import REQUEST, VERSION, Says
from tests.amd.thread_tracing import Program
from tests.rocm_sim.aqlprofile import double
from tests.support.tracing import wait_for

KERNELS = "sim_busy", "sim_busy_gemm", "sim_busy_softmax"


def test_a_name_must_mean_one_kernel(gputap, tmp_path):
    program = Program(gputap, tmp_path, KERNELS)

    several = program.error(program.ask(kernel="busy_"))
    assert "2 kernels match 'busy_'" in several
    assert "'sim_busy_gemm', 'sim_busy_softmax'" in several
    assert "the nearest: 'sim_busy_softmax'" in program.error(program.ask(kernel="busy_sofmax"))
    command = program.arm(kernel="sim_busy")
    program.do("launch sim_busy 0")
    assert program.saved(command)["kernel"] == "sim_busy"


def test_the_timeout_bounds_the_wait_for_a_launch_and_for_its_end(gputap, tmp_path):
    program = Program(gputap, tmp_path)

    assert "was not launched on GPU-" in program.error(program.arm("--timeout", "200ms"))
    program.await_release()
    command = program.arm("--timeout", "2s")
    program.do("start sim_busy_gemm 100000")
    assert "was launched but did not end within 2 s" in program.error(command)
    assert not program.output.exists()


def test_one_command_at_a_time(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    first = program.arm()

    second = program.ask("--output", tmp_path / "second")
    assert f"another trace of {program.pid} is under way" in program.error(second)
    program.do("launch sim_busy_gemm 0")
    program.saved(first)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"GPUTAP_LEVEL": "off"}, "is at level off"),
        ({"LD_LIBRARY_PATH": ""}, "install hsa-amd-aqlprofile"),
        ({"SIMKFD_VRAM_MIB": "256"}, "give a smaller --buffer-mib"),
    ],
)
def test_a_process_that_cannot_be_traced_goes_on(gputap, tmp_path, env, message):
    program = Program(gputap, tmp_path, **env)

    assert message in program.error(program.ask("--buffer-mib", 512))
    assert not program.output.exists()
    program.do("launch sim_busy_gemm 0")
    program.finish()


def test_a_library_without_thread_trace_is_too_old(gputap, tmp_path):
    program = Program(gputap, tmp_path, LD_LIBRARY_PATH=double.folder(first_version_only=True))

    assert "too old" in program.error(program.ask())


def test_the_output_is_checked_before_the_process_is_disturbed(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    logged = len(program.log)

    assert "is not empty" in program.error(program.ask("--output", tmp_path))
    assert "No such file" in program.error(program.ask("--output", tmp_path / "a/b"))
    assert "Not a directory" in program.error(program.ask("--output", tmp_path / "log"))
    assert len(program.log) == logged


def test_the_socket_of_a_killed_command_is_replaced_or_reclaimed(gputap, tmp_path):
    program = Program(gputap, tmp_path)

    def leave_a_socket():
        program.process.send_signal(signal.SIGSTOP)
        command = program.ask()
        (socket,) = wait_for(lambda: list(gputap.directory.glob("*/*.call")))
        command.kill()
        command.wait()
        program.process.send_signal(signal.SIGCONT)
        return socket

    leave_a_socket()
    assert len(gputap.processes()) == 1
    program.error(program.arm("--timeout", "100ms"))
    socket = leave_a_socket()
    program.finish()
    socket.with_suffix(".seg").unlink()
    Program(gputap, tmp_path)
    assert not os.path.lexists(socket)


def test_the_hook_refuses_a_request_that_no_command_would_make(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    (path,) = segment_paths(gputap.directory)

    with closing(SegmentFile(path, "metrics")) as segment:
        (kernel,) = launched_kernels(segment.reader.read())
        sound = [VERSION, kernel.op, 1, 15, 8, 1]

        def answer(request):
            with call_hook(path, segment, request) as call:
                return call.receive(time.monotonic() + 20).kind

        for field in range(len(sound)):
            assert (
                answer(REQUEST.pack(*sound[:field], 2**32 - 1, *sound[field + 1 :])) == Says.FAILED
            )
        assert answer(REQUEST.pack(*sound) + b"more") == Says.FAILED
        assert answer(REQUEST.pack(*sound)) == Says.ARMED
    program.finish()
