"""What the simulator cannot show: a program built by hipcc, on a real GPU, by either route."""

import json
import subprocess

import pytest

from tests.support.tracing import GPUTAP, Tracer, trace

MS, MIB = 1_000_000, 1 << 20
LAUNCHES = {5: 1, 7: 1, 11: 1000, 13: 1000}  # By the number of blocks, which is in the name.


def name(blocks):
    return f"void sim_busy<{blocks}>(unsigned long, unsigned long)"


@pytest.fixture(scope="module", params=["usual", "doorbell"])
def env(request, tour):
    route = {"GPUTAP_HSA_INTERCEPT": "doorbell"} if request.param == "doorbell" else {}
    return {**tour.env, **route}


def take(tour, level, env):
    result = trace(tour.command, level, env)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.batch.state == "tracing", result.batch.reason
    result.seen = json.loads(result.stdout)
    return result


@pytest.fixture(scope="module")
def full(tour, env):
    return take(tour, "full", env)


@pytest.fixture(scope="module")
def measured(tour, env):
    return take(tour, "light", {**env, "GPUTAP_COUNTERS": "SQ_WAVES,GRBM_GUI_ACTIVE"})


@pytest.mark.parametrize("run", ["full", "measured"])
def test_launches_are_counted_by_name(request, run, env):
    kernels = request.getfixturevalue(run).gpu.kernels
    ours = {kernel: work.launches for kernel, work in kernels.items() if "__amd_" not in kernel}
    assert ours == {name(blocks): count for blocks, count in LAUNCHES.items()}


def test_copies_arrive_and_their_bytes_are_counted(full):
    assert full.seen["copied"]
    # Loading the kernels may copy a little more.
    assert 8 * MIB <= full.gpu.copies["host_to_device"].bytes < 9 * MIB
    assert full.gpu.copies["device_to_host"].bytes == 4 * MIB


def test_times_agree_with_the_kernels_own_and_with_events(full):
    long, short = full.gpu.kernels[name(7)], full.gpu.kernels[name(11)]
    assert long.time_ns == pytest.approx(50 * MS, rel=0.1)
    assert long.time_ns == pytest.approx(full.seen["elapsed_ns"], rel=0.1)
    assert short.timed > 0
    assert short.time_ns >= 0.95 * 1000 * MS / 5


def test_each_reading_has_one_kernels_waves(measured):
    counters = measured.gpu.counters
    assert name(5) in counters, measured.batch.notes
    for blocks in LAUNCHES:
        if read := counters.get(name(blocks)):
            waves = blocks * measured.seen["waves_per_block"]
            assert read["SQ_WAVES"].total == read["SQ_WAVES"].samples * waves
            assert read["GRBM_GUI_ACTIVE"].total > 0


def test_two_busy_streams_get_readings(measured):
    assert measured.gpu.counters.keys() & {name(11), name(13)}, measured.batch.notes


def test_a_thread_trace_is_saved(tour, env, tmp_path):
    with Tracer() as tracer:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = tracer.start([*tour.command, "go-on"], "light", env, **pipes)
        assert child.stdout.readline()
        asked = subprocess.run(
            [*GPUTAP, "thread-trace", str(child.pid), "--kernel", "<4096>", "--output", tmp_path],
            env=tracer.environment(),
            capture_output=True,
            text=True,
        )
        child.stdin.close()
        assert child.wait(timeout=30) == 0
    assert asked.returncode == 0, asked.stderr
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert manifest["kernel"] == name(4096)
    # An engine that traced nothing may still have a header of 8 bytes.
    sizes = [(tmp_path / engine["file"]).stat().st_size for engine in manifest["shader_engines"]]
    assert max(sizes) > 8
