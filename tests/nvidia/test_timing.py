import ctypes
import os
import threading
import time

import pytest

from telemetry.events import Launch
from tests.nvidia.client import MS, US
from tests.nvidia.rig import launches
from tests.support.tracing import Tracer, wait_for


def timed(result, name):
    return [event for event in result.events if isinstance(event, Launch) and event.name == name]


def durations(result, name):
    return [event.end_ns - event.begin_ns for event in timed(result, name)]


def test_a_short_kernel_is_charged_neither_the_launch_call_nor_the_events(rig):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("short", 2 * US), 200, blocks=3)
        cuda.wait()

    result = rig.run(scenario)
    events = timed(result, "short")
    # A launch is given up if its thread loses the processor while the gate is shut.
    assert len(events) + sum(result.batch.lost.values()) == 200
    assert len(events) > 100
    assert durations(result, "short") == pytest.approx([6 * US] * len(events), abs=10)
    assert {(event.size, event.block_size, event.weight) for event in events} == {(3, 64, 1)}


def test_no_gate_goes_into_a_graphics_apis_command_buffer(rig):
    def scenario(cuda):
        cuda.use()
        stream = cuda.stream()
        cuda.call("cuStreamBeginCaptureToCig", stream, 0)
        cuda.launch(cuda.kernel("drawn"), 20, stream=stream)
        cuda.call("cuStreamEndCaptureToCig", stream)
        cuda.launch(cuda.kernel("later"), 20, stream=stream)
        cuda.wait()

    result = rig.run(scenario)
    assert launches(result.gpu.kernels) == {"drawn": 20, "later": 20}
    assert not timed(result, "drawn")
    assert timed(result, "later")


def test_times_lie_on_the_hosts_clock_in_the_order_they_ran(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("slow", 40 * MS)
        before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        cuda.launch(kernel, 5)
        cuda.wait()
        return before, time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    result = rig.run(scenario)
    before, after = map(result.unix_ns, result.answer)
    events = timed(result, "slow")
    assert len(events) >= 3
    for event in events:
        assert before - MS < event.dispatch_ns <= event.begin_ns < event.end_ns <= event.complete_ns
    assert events[-1].end_ns < after + 50 * MS
    assert events[-1].begin_ns - events[-1].dispatch_ns > 40 * MS


@pytest.mark.parametrize("load", ["kernel", "library_kernel"])
def test_a_kernel_that_runs_once_is_timed_although_its_first_launch_loads_it(rig, load):
    def scenario(cuda, load):
        cuda.use()
        for name in "abc":
            cuda.launch(getattr(cuda, load)(name, 5 * MS))
        cuda.wait()

    result = rig.run(scenario, load, level="light")
    times = [work.time_ns for work in result.gpu.kernels.values() if work.timed]
    assert len(times) >= 2
    assert times == pytest.approx([5 * MS] * len(times), abs=10)


def test_light_times_a_sample_and_keeps_large_launches_apart_from_small(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("mixed", US)
        for _ in range(3):
            cuda.launch(kernel, 3000)
            cuda.launch(kernel, blocks=10_000)
        cuda.wait()

    work = rig.run(scenario, level="light").gpu.kernels["mixed"]
    assert 0 < work.timed < work.launches / 10
    assert work.time_ns == pytest.approx(39 * MS, rel=0.01)


def test_fewer_launches_are_timed_where_timing_costs_more(rig):
    def scenario(cuda):
        cuda.use()
        for name in ("warm-up", "steady"):
            kernel, deadline = cuda.kernel(name, US), time.monotonic() + 1
            while time.monotonic() < deadline:
                cuda.launch(kernel, 20)
                cuda.wait()

    def samples(env):
        result = rig.run(scenario, level="light", env=env | {"GPUTAP_OVERHEAD_BUDGET": "0.05"})
        return result.gpu.kernels["steady"].timed

    assert 0 < 3 * samples({"STUB_SLOW_GATES": "1"}) < samples({})


def test_a_launch_that_blocks_is_let_through_and_soon_left_untimed(rig):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("blocks", blocking=True), 50)
        cuda.launch(cuda.kernel("plain"), 20)
        cuda.wait()

    result = rig.run(scenario)
    assert launches(result.gpu.kernels) == {"blocks": 50, "plain": 20}
    assert result.gpu.kernels["blocks"].time_ns is None
    assert result.gpu.kernels["plain"].timed
    assert 3 <= result.batch.lost["timing_failed"] < 15
    assert result.batch.state == "tracing"


@pytest.mark.parametrize(
    ("env", "blocking", "reason"),
    [
        ({"CUDA_LAUNCH_BLOCKING": "1"}, False, "CUDA_LAUNCH_BLOCKING"),
        ({"STUB_NO_MEMORY_OPERATIONS": "1"}, False, "refused"),
        ({}, True, "launches block"),
    ],
)
def test_without_gates_launches_are_counted_and_no_time_is_made_up(rig, env, blocking, reason):
    def scenario(cuda, blocking):
        cuda.use()
        for index in range(20):
            cuda.launch(cuda.kernel(f"k{index}", blocking=blocking), 2)
        cuda.wait()

    result = rig.run(scenario, blocking, env=env, warns=True)
    assert result.batch.state == "untimed"
    assert reason in result.batch.reason
    assert [(work.launches, work.time_ns) for work in result.gpu.kernels.values()] == [
        (2, None)
    ] * 20


def test_timing_waits_for_nothing_and_leaves_the_thread_as_it_was(rig):
    def scenario(cuda):
        cuda.use(1)
        other = cuda.stream()
        mine = cuda.use(0)
        hour = cuda.kernel("hour", 3_600_000 * MS)
        cuda.launch(hour, 5)
        cuda.launch(hour, 5, stream=other)
        return cuda.get("cuCtxGetCurrent") == mine, cuda.get("cuThreadExchangeStreamCaptureMode")

    result = rig.run(scenario)
    assert result.answer == [True, 0]
    assert sum(result.batch.lost.values()) == 10
    assert result.batch.lost["unfinished"] >= 5


def test_a_running_launch_shows_its_age(rig):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("stuck", 3_600_000 * MS), 3)
        cuda.wait()

    with Tracer() as tracer:
        tracer.start(rig.command(scenario), env=rig.env)
        assert wait_for(
            lambda: any(
                gpu.oldest_age_ns > 100 * MS for batch in tracer.poll() for gpu in batch.devices
            )
        )


def test_a_launch_keeps_its_time_when_its_stream_is_destroyed(rig):
    def scenario(cuda):
        cuda.use()
        stream = cuda.stream()
        cuda.launch(cuda.kernel("orphan", 10 * MS), 3, stream=stream)
        cuda.call("cuStreamDestroy", stream)
        time.sleep(0.1)

    assert durations(rig.run(scenario), "orphan")[0] == pytest.approx(10 * MS, abs=10)


def test_the_timing_threads_sleep_while_the_gpu_is_idle(rig):
    def scenario(cuda):
        def wakeups():
            found = {}
            for task in os.scandir("/proc/self/task"):
                with open(f"{task.path}/status") as file:
                    status = dict(line.split(":", 1) for line in file)
                found[status["Name"].strip()] = status["voluntary_ctxt_switches"]
            return found["gputap-gates"], found["gputap-events"]

        cuda.use()
        kernel = cuda.kernel("twice", blocking=True)
        cuda.launch(kernel)
        earlier = None
        while earlier != (earlier := wakeups()):
            time.sleep(0.2)
        cuda.launch(kernel)  # Returns only if the watchdog wakes again.

    assert launches(rig.run(scenario).gpu.kernels) == {"twice": 2}


def test_at_light_a_sample_that_blocks_is_set_aside_and_nothing_is_lost(rig):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("blocks", blocking=True), 2)
        cuda.wait()

    result = rig.run(scenario, level="light")
    assert (result.gpu.kernels["blocks"].timed, result.batch.lost) == (0, {})


def test_timing_starts_once_there_is_memory_for_it(rig):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("early"), 5)
        del os.environ["STUB_NO_PINNED_MEMORY"]
        time.sleep(0.3)
        cuda.launch(cuda.kernel("later"), 5)
        cuda.wait()

    result = rig.run(scenario, env={"STUB_NO_PINNED_MEMORY": "1"})
    assert result.batch.state == "tracing"
    assert result.gpu.kernels["early"].timed == 0 < result.gpu.kernels["later"].timed


def test_a_launch_is_not_charged_for_one_that_another_thread_slips_in(rig):
    def scenario(cuda):
        cuda.use()
        stream, short = cuda.stream(), cuda.kernel("short", US)
        module = cuda.get("cuModuleLoadData", f"{MS} late".encode())
        late = cuda.get("cuModuleGetFunction", module, b"late")
        cuda.launch(short, 5, stream=stream)
        for _ in range(6):
            other = threading.Thread(
                target=lambda: (cuda.use(), cuda.launch(late, stream=stream)), daemon=True
            )
            other.start()
            while not ctypes.c_int.in_dll(cuda.library, "stub_late_launches").value:
                time.sleep(0.001)
            cuda.launch(short, stream=stream)
            other.join()
            cuda.wait()

    times = durations(rig.run(scenario), "short")
    assert times
    assert max(times) < 2 * US
