"""A hang is found at `light`, though its launch is not timed, and looking for it does no harm."""

import ctypes
import os
import signal
import sys
import time

import pytest

from tests.diagnosis.watching import Watched, suspects_of
from tests.nvidia.client import MS, Cuda


def watch(rig, scenario, *arguments, env=None, **options):
    return Watched(rig.command(scenario, *arguments), env=rig.env | (env or {}), **options)


def hangs(cuda, how):
    """One launch of a frequent kernel, or graph, lasts 3 s."""
    cuda = Cuda(per_thread=how == "per-thread")
    cuda.use()
    kernel, stream = cuda.kernel("spin"), cuda.stream() if how == "stream" else 0
    graph = cuda.instantiate(cuda.graph_of(kernel))
    for _ in range(4000):
        cuda.call("cuGraphLaunch", graph, 0) if how == "graph" else cuda.launch(
            kernel, stream=stream
        )
    cuda.wait()
    times = ctypes.c_uint(3_000_000)
    parameters = ctypes.pointer(ctypes.pointer(times))
    if how == "graph":
        with cuda.capture() as capture:
            cuda.call("cuLaunchKernel", kernel, 1, 1, 1, 32, 2, 1, 0, capture.stream, parameters, 0)
        cuda.call("cuGraphExecUpdate", graph, capture.graph, 0)
        cuda.call("cuGraphLaunch", graph, 0)
    else:
        cuda.call("cuLaunchKernel", kernel, 1, 1, 1, 32, 2, 1, 0, stream, parameters, 0)
    if how == "per-thread":
        cuda.call("cuStreamSynchronize", 0)
    sys.stdin.read()


@pytest.mark.parametrize("how", ["legacy", "stream", "graph", "per-thread"])
def test_a_long_launch_is_named_until_it_ends(rig, how):
    with watch(rig, hangs, how) as job:
        (name,), certain = suspects_of(job.finding("stuck"))
        assert job.gpu.oldest_age_ns > 0.9e9
        job.cleared()
        job.child.kill()
        job.to_the_end(-signal.SIGKILL)

    assert (name, certain) == (
        f"graph {next(iter(job.gpu.graphs))}" if how == "graph" else "spin",
        True,
    )
    assert (job.ever.keys(), job.gpu.oldest_age_ns) == ({"stuck"}, 0)
    assert job.gpu.kernels["spin"].time_ns is None or job.gpu.kernels["spin"].time_ns < 1e9


def test_the_stream_that_hangs_is_named_before_one_that_waits_for_it(rig):
    def scenario(cuda):
        cuda.use()
        victim, short = cuda.stream(), cuda.kernel("short")
        hang = cuda.loaded_kernel("ncclDevKernel_AllReduce", 60_000 * MS)
        cuda.launch(short, 4000, stream=victim)
        cuda.wait()
        word = cuda.hold(victim)  # noqa: F841
        cuda.launch(short, stream=victim)
        cuda.launch(hang, stream=cuda.stream())
        cuda.wait()

    # A launch that a busy machine held up has no timer, and then neither stream can be placed.
    for _ in range(4):
        with watch(rig, scenario) as job:
            job.until(lambda: "stuck" in job.findings and job.findings["stuck"].details)
        stuck = job.findings["stuck"]
        if "at ncclDevKernel_AllReduce or another" not in f"{stuck.sentence} {stuck.details[0]}":
            break

    assert suspects_of(stuck) == (["ncclDevKernel_AllReduce"], True)
    assert "stands still too, at short or another" in stuck.details[0]


def test_a_launch_that_blocks_is_stuck_and_no_earlier_one_is_blamed(rig):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("innocent"))
        cuda.launch(cuda.kernel("spin", 60_000 * MS))

    with watch(rig, scenario, env={"CUDA_LAUNCH_BLOCKING": "1"}) as job:
        assert suspects_of(job.finding("stuck")) == ([], False)
        job.child.send_signal(signal.SIGSTOP)
        job.finding("stopped")
        assert "stuck" not in job.findings


def test_a_hang_is_found_with_cupti_too(cupti):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("innocent"))
        cuda.wait()
        cuda.launch(cuda.kernel("spin", 60_000 * MS))
        cuda.wait()

    with watch(cupti, scenario, level="full") as job:
        assert suspects_of(job.finding("stuck")) == (["spin"], True)
        assert job.batch.notes[0].startswith("CUPTI")


def test_idle_streams_and_a_deep_queue_that_moves_are_not_stuck(rig):
    def scenario(cuda):
        cuda.use()
        short, slow = cuda.kernel("short"), cuda.loaded_kernel("slow", 100 * MS)
        cuda.launch(short, 4000)
        cuda.launch(short, 4000, stream=cuda.stream())
        cuda.launch(slow, 30, stream=cuda.stream())
        time.sleep(5)
        queries = ctypes.c_int.in_dll(cuda.library, "stub_stream_queries").value
        print(queries, flush=True)
        os._exit(0)

    with watch(rig, scenario) as job:
        queries = int(job.to_the_end())

    assert not job.ever, job.ever
    assert 2 <= queries < 20


@pytest.mark.parametrize("level", ["light", "full"])
def test_a_slow_exit_is_not_blamed_on_a_launch_that_ends_meanwhile(cupti, level):
    def scenario(cuda):
        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc.sleep, ctypes.c_void_p(3), None)
        cuda.use()
        cuda.launch(cuda.loaded_kernel("innocent", 600 * MS))
        time.sleep(0.2)

    with watch(cupti, scenario, level=level, stuck_after_s=2) as job:
        job.to_the_end()

    assert not job.ever, job.ever


@pytest.mark.parametrize("act", ["capture", "destroy"])
def test_a_probe_does_no_harm_to_what_begins_while_it_is_in_the_driver(rig, act):
    def scenario(cuda, act):
        cuda.use()
        kernel, stream = cuda.kernel("k"), cuda.stream()
        cuda.launch(kernel, 4000, stream=stream)
        word = cuda.hold(stream)  # noqa: F841
        cuda.launch(kernel, stream=stream)
        queries = ctypes.c_int.in_dll(cuda.library, "stub_stream_queries")
        while not queries.value:
            time.sleep(0.001)
        if act == "destroy":
            cuda.call("cuStreamDestroy", stream)
            return time.sleep(0.5)
        cuda.launch(kernel)  # The legacy stream comes due while the capture lasts.
        cuda.call("cuStreamBeginCapture", stream, 0)
        time.sleep(1.5)
        return cuda.call("cuStreamEndCapture", stream, ctypes.byref(ctypes.c_uint64()))

    with watch(rig, scenario, act, env={"STUB_QUERY_MS": "300"}) as job:
        job.to_the_end()
