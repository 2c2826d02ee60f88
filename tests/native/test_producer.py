"""The producer in a real process: levels, sampling, and tables that fill up."""

import subprocess

import pytest

from telemetry.collector.clock import boot_ns
from telemetry.events import Launch
from tests.support.commands import synth, synthetic_program
from tests.support.tracing import Tracer, trace, wait_for

FLOOD_AND_RARE = """
common = [gpu.op(b"common")]
start = boot_ns()
for step in range(10):
    gpu.flood(common, queue, range(step * 100_000, (step + 1) * 100_000), start, 1000.0)
    launch(1, b"rare")
"""


def test_light_samples_a_flood_within_budget_and_times_every_rare_kernel():
    gpu = trace(synthetic_program(FLOOD_AND_RARE), "light").gpu

    common, rare = gpu.kernels["common"], gpu.kernels["rare"]
    assert (common.launches, rare.launches, rare.timed) == (1_000_000, 10, 10)
    assert common.time_ns == pytest.approx(1_000_000 * 500, rel=0.01)
    assert sum(gpu.kernel_duration.counts) == pytest.approx(1_000_000, rel=0.4)


@pytest.mark.parametrize("budget", [0.01, 0.1])
def test_the_sample_rate_follows_the_overhead_budget(budget):
    environment = {"GPUTAP_OVERHEAD_BUDGET": str(budget)}
    result = trace(synthetic_program(FLOOD_AND_RARE), "light", environment)

    spent_ns = result.gpu.kernels["common"].timed * 10_000  # The synthetic cost of a sample.
    allowed_ns = budget * (result.batch.lifetime_ns + 10**9)  # With the reserve for bursts.
    assert allowed_ns / 10 < spent_ns < allowed_ns


def test_a_first_burst_of_mixed_durations_gets_enough_samples_to_estimate():
    program = synthetic_program("""
        op = gpu.op(b"k")
        time.sleep(0.3)
        now = boot_ns()
        for n in range(10_000):
            gpu.launch(op, queue, now - 40_000, now - (40_000 if n % 4 == 0 else 10_000), now)
    """)

    work = trace(program, "light").gpu.kernels["k"]

    assert 300 < work.timed < 1500
    assert work.time_ns == pytest.approx(10_000 * 17_500, rel=0.3)  # Five standard errors.


def test_the_kernel_that_takes_the_time_gets_the_most_samples():
    program = synthetic_program("""
        ops = [gpu.op(b"short%d" % n) for n in range(19)] + [gpu.op(b"long")]
        began = boot_ns()
        while (now := boot_ns()) - began < 2_500_000_000:
            for op in ops:
                gpu.launch(op, queue, now - 10**6, now - (10**6 if op == ops[-1] else 1000), now)
        print(began)
    """)

    result = trace(program, "light")

    steady_ns = result.unix_ns(int(result.stdout)) + 10**9
    names = [e.name for e in result.events if isinstance(e, Launch) and e.end_ns > steady_ns]
    assert 0.35 < names.count("long") / len(names) < 0.7
    assert len(set(names)) == 20


def test_a_pause_between_bursts_does_not_make_the_next_one_dearer():
    program = synthetic_program("""
        ops = [gpu.op(b"k")]
        gpu.flood(ops, queue, range(400_000), boot_ns(), 1000.0)
        time.sleep(2)
        print(boot_ns())
        gpu.flood(ops, queue, range(100_000), boot_ns(), 1000.0)
    """)

    result = trace(program, "light")

    resumed_ns = result.unix_ns(int(result.stdout))
    samples = [e for e in result.events if isinstance(e, Launch) and e.begin_ns > resumed_ns]
    assert 0 < len(samples) < 80  # The budget buys 25 in a tenth of a second.


def test_the_collector_changes_the_level_and_the_hook_ends_a_timed_change():
    with Tracer() as tracer:
        program = synthetic_program("for line in sys.stdin: launch(int(line)); print()")
        child = tracer.start(program, "off", stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def launch_at(level, count):
            wait_for(lambda: [batch.level for batch in tracer.poll()] == [level])
            child.stdin.write(b"%d\n" % count)
            child.stdin.flush()
            child.stdout.readline()

        launch_at("off", 1)
        assert tracer.poll()[0].traced_ns == 0
        tracer.request_level("full")
        launch_at("full", 20)
        tracer.request_level("full", until_ns=boot_ns() + 200_000_000)
        launch_at("off", 300)
        (batch,) = tracer.poll()

    assert batch.devices[0].kernels["k"].launches == 20
    assert 0 < batch.traced_ns < batch.lifetime_ns


def test_names_beyond_the_table_still_add_up():
    result = trace(synth(40_000, "--names", 20_000, "--rate", 200_000))

    kernels = result.gpu.kernels
    assert sum(work.launches for work in kernels.values()) == 40_000
    assert 7000 < len(kernels) < 8192
    assert kernels["_OTHER"].launches == 40_000 - 2 * (len(kernels) - 1)


def test_overlong_names_that_differ_only_at_the_end_stay_apart():
    program = synthetic_program("for end in b'ab': launch(end, b'x' * 70_000 + bytes([end]))")

    kernels = trace(program).gpu.kernels

    assert sorted(work.launches for work in kernels.values()) == [ord("a"), ord("b")]
    assert all(name.startswith("xxxx") and len(name.encode()) <= 2048 for name in kernels)


def test_live_and_peak_memory_follow_allocations_frees_and_failures():
    result = trace(
        synthetic_program("""
        gpu.allocate(1, 100); gpu.allocate(2, 50); gpu.free(1); gpu.free(99)
        gpu.allocate(3, 7); gpu.allocate(0, 10**12, error="out_of_memory")
        """)
    )

    memory = result.gpu.memory["device"]
    assert (memory.live_bytes, memory.peak_bytes) == (57, 150)
    assert (memory.allocations, memory.frees, memory.failures) == (3, 1, {"out_of_memory": 1})


@pytest.mark.parametrize("name", ["GPUTAP_LEVEL", "GPUTAP_OVERHEAD_BUDGET", "GPUTAP_SEGMENT_MIB"])
def test_a_bad_variable_draws_one_line_and_the_default(name):
    result = trace(synthetic_program("launch(3)"), env={name: "lots\nand lots"})

    assert (result.returncode, result.batch.level) == (0, "light")
    assert result.stderr.startswith(f"gputap: {name} is 'lots?and lots'")
    assert result.stderr.count("\n") == 1


def test_only_identifying_variables_reach_the_segment(gputap):
    environment = {"API_TOKEN": "hunter2", "RANK": "31337"}
    gputap.finish(gputap.spawn(synth(1), environment))

    (segment,) = gputap.directory.glob("*/*.seg")
    assert b"RANK=31337" in segment.read_bytes()
    assert b"hunter2" not in segment.read_bytes()
    assert (segment.stat().st_mode & 0o777, segment.parent.stat().st_mode & 0o777) == (0o600, 0o700)
