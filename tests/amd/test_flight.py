"""Work in flight has a name and an age, and the host's waits for it are counted."""

import subprocess
import time

import pytest

from tests.amd.support import batch_when, gpu_of, run
from tests.rocm_sim import rig
from tests.support.tracing import Tracer

pytestmark = pytest.mark.usefixtures("route")

SECOND = 1_000_000_000


def start(tracer, command, level, budget="0.0001"):
    rig.require()
    # The least budget, so that `light` times next to none of a frequent kernel's launches.
    env = {"GPUTAP_OVERHEAD_BUDGET": budget}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return tracer.start(rig.command(*command.split()), level, env, **pipes)


def stuck_gpu(tracer):
    return gpu_of(
        batch_when(
            tracer,
            lambda b: gpu_of(b) and gpu_of(b).oldest_age_ns > SECOND and gpu_of(b).oldest_suspects,
        )
    )


@pytest.mark.parametrize(
    ("command", "level", "suspects"),
    [
        ("hip-client hang 60000", "full", {"sim_hang"}),
        ("hip-client hang 60000", "light", {"sim_hang"}),
        ("hsa-flight-client stuck none 60000", "full", {"sim_busy"}),
        ("hsa-flight-client stuck signals 60000", "light", {"sim_busy"}),
        ("hsa-flight-client stuck none 60000", "light", {"sim_busy", "noop"}),
        ("hsa-flight-client stuck then-a-copy 60000", "light", {"sim_busy", "noop"}),
    ],
)
def test_a_kernel_that_never_ends_is_named_with_its_age(command, level, suspects):
    with Tracer() as tracer:
        began = time.monotonic_ns()
        start(tracer, command, level)
        gpu = stuck_gpu(tracer)

    assert (set(gpu.oldest_suspects), gpu.oldest_suspects_complete) == (suspects, True)
    assert gpu.oldest_age_ns < time.monotonic_ns() - began


def test_a_long_kernel_leaves_flight_when_it_ends():
    with Tracer() as tracer:
        child = start(tracer, "hsa-flight-client stuck none 2500", "light")
        stuck_gpu(tracer)
        child.stdout.readline()
        gpu = gpu_of(batch_when(tracer, lambda batch: gpu_of(batch).oldest_age_ns == 0))

    assert gpu.oldest_suspects == ()


@pytest.mark.parametrize("why", ["gated", "rearmed", "unprofiled"])
def test_a_raised_signal_alone_is_not_taken_for_a_stuck_kernel(why):
    with Tracer() as tracer:
        start(tracer, f"hsa-flight-client idle {why}", "light").stdout.readline()
        time.sleep(0.3)
        gpu = gpu_of(batch_when(tracer, lambda batch: gpu_of(batch).oldest_age_ns == 0))

    assert gpu.oldest_suspects == ()


@pytest.mark.parametrize("barrier", ["plain", "by-value"])
def test_a_kernel_behind_a_closed_barrier_is_neither_stuck_nor_running(barrier):
    with Tracer() as tracer:
        child = start(tracer, f"hsa-flight-client gated {barrier}", "full")
        child.stdout.readline()
        time.sleep(1)
        waiting = gpu_of(batch_when(tracer, lambda batch: gpu_of(batch).kernels["noop"].timed))
        opened = time.monotonic_ns()
        child.stdin.close()
        running = stuck_gpu(tracer)

    assert (waiting.oldest_suspects, waiting.busy_ns < SECOND / 10) == ((), True)
    assert running.oldest_suspects == ("sim_hang",)
    assert running.oldest_age_ns < time.monotonic_ns() - opened


def test_a_queue_of_overlapping_kernels_is_not_taken_to_stand_still():
    with Tracer() as tracer:
        start(tracer, "hsa-flight-client overlapping", "light", budget="0.001").stdout.readline()
        suspected = []
        for _ in range(10):
            time.sleep(0.1)
            suspected.append(bool(gpu_of(tracer.poll()[0]).oldest_suspects))

    assert sum(suspected) < 5  # A busy machine may really stop the simulator for a while.


@pytest.mark.parametrize("level", ["light", "full"])
def test_waits_for_the_gpu_are_counted_and_waits_for_the_host_are_not(level):
    done = run("hsa-queues-client waits", level=level)

    waited_ns = done.printed[0]["waited_ns"]
    assert 0.8 * waited_ns < done.result.gpu.wait_ns <= waited_ns
    assert [device.wait_ns for device in done.result.batch.devices if not device.id] == [None]


def test_waits_go_to_the_gpu_that_was_waited_for():
    done = run("hip-client two-gpus", SIMKFD_GPUS="3", ROCR_VISIBLE_DEVICES="2,1")

    waited = {device.id for device in done.result.batch.devices if device.wait_ns}
    assert set() < waited <= set(rig.GPU_UUIDS[1:3])


def test_waits_are_not_counted_at_off():
    assert run("hsa-queues-client waits", level="off").result.gpu.wait_ns is None
