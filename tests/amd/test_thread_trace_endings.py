"""However a thread trace ends, the program goes on, and the buffers are freed once it is safe."""

import shutil
import signal

import pytest

from tests.amd.thread_tracing import Program


def trace_once(program):
    command = program.arm()
    program.do("launch sim_busy_gemm 0")
    program.saved(command)
    shutil.rmtree(program.output)


def assert_freed_after_the_stop(program):
    program.await_release()
    log = program.log
    (start,), (stop,) = log.events("trace_start"), log.events("trace_stop")
    assert log.events("free", address=start["address"])[-1] in log[log.index(stop) :]


def test_allocations_are_flat_from_trace_to_trace(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    trace_once(program)
    held = program.held()
    for _ in range(2):
        trace_once(program)

    assert program.held() == held
    assert not program.holds_buffer()
    assert len(program.log.events("profiler_enable")) == 1
    assert len(program.log.events("trace_stop")) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_command_that_ends_before_the_launch_withdraws_the_trace(gputap, tmp_path, number):
    program = Program(gputap, tmp_path)
    # A suite that runs in a shell's background ignores SIGINT, and the command would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = program.arm()
    signal.signal(signal.SIGINT, before)
    assert program.holds_buffer()
    command.send_signal(number)
    assert gputap.finish(command).stderr == ""
    program.await_release()
    program.do("launch sim_busy_gemm 0")

    assert not program.log.events("trace_start")
    assert program.output.exists() == (number == signal.SIGKILL)
    assert not list(gputap.directory.glob("*/*.call"))
    program.finish()


def test_the_buffer_outlasts_a_killed_command_until_the_gpu_is_done(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()
    program.do("close-gate", "start sim_busy_gemm 1")
    command.kill()
    command.wait()

    assert "another trace is under way, of a kernel that has not" in program.error(program.ask())
    assert program.holds_buffer()
    program.do("open-gate")
    assert_freed_after_the_stop(program)
    trace_once(program)
    program.finish()


def test_a_trace_whose_queue_is_destroyed_is_stopped_before_it_is_freed(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()
    program.do("start sim_busy_gemm 100000")
    program.await_event("trace_marker")
    program.do("destroy-queue", "launch noop 0")

    assert "queue was destroyed before its trace had ended" in program.error(command)
    assert not program.output.exists()
    assert_freed_after_the_stop(program)
    trace_once(program)
    program.finish()


def test_a_trace_whose_queue_is_destroyed_before_it_starts_is_freed(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()
    program.do("close-gate", "start sim_busy_gemm 0", "destroy-queue")

    assert "queue was destroyed" in program.error(command)
    program.await_release()
    assert not program.log.events("trace_start")
    program.finish()


@pytest.mark.parametrize("running", [False, True])
def test_shutting_the_runtime_down_frees_the_buffer(gputap, tmp_path, running):
    program = Program(gputap, tmp_path)
    command = program.arm()
    if running:
        program.do("start sim_busy_gemm 100000")
        program.await_event("trace_marker")
    program.do("destroy-queue", "shut-down")

    assert not program.holds_buffer()
    assert len(program.log.events("trace_stop")) == running
    assert "before" in program.error(command)
    assert "shut its GPU runtime down" in program.error(program.ask())
    program.do("restart", "launch sim_busy_gemm 0")
    assert "shut down and started again" in program.error(program.ask())
    program.finish()


def test_a_queue_that_outlives_the_runtime_keeps_the_buffer_that_it_may_write(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()
    program.do("start sim_busy_gemm 100000")
    program.await_event("trace_marker")
    program.do("shut-down")

    assert "shut its GPU runtime down" in program.error(command)
    assert program.holds_buffer()
    program.finish()


def test_turning_the_level_off_ends_the_wait(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()
    assert gputap("level", "off", program.pid).returncode == 0

    assert "is at level off" in program.error(command)
    program.await_release()


@pytest.mark.parametrize("steps", [["launch noop 0"], ["start sim_busy_gemm 100000"]])
def test_the_program_exits_without_waiting_for_a_suspended_command(gputap, tmp_path, steps):
    program = Program(gputap, tmp_path)
    command = program.arm()
    command.send_signal(signal.SIGSTOP)
    program.do(*steps)
    program.finish()
    command.send_signal(signal.SIGCONT)

    assert "the process ended" in program.error(command)


def test_a_command_that_stops_reading_holds_up_nothing(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()
    command.send_signal(signal.SIGSTOP)
    program.do("launch sim_busy_gemm 30")
    assert_freed_after_the_stop(program)
    command.kill()
    command.wait()

    trace_once(program)
    program.finish()


# The status, the data, the commands, and a marker.
@pytest.mark.parametrize("failing", [1, 2, 3, 4])
def test_a_failure_half_way_frees_what_was_made(gputap, tmp_path, failing):
    program = Program(gputap, tmp_path, AQLPROFILE_FAIL=str(failing))

    assert ("marker" if failing == 4 else "no room") in program.error(program.ask())
    program.await_release()
    trace_once(program)
    program.finish()


def test_a_forked_child_does_not_keep_the_call_open(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()

    assert program.do("fork") == ["1", "0"]
    program.do("launch sim_busy_gemm 0")
    program.saved(command)
