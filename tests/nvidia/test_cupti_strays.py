"""Work that CUPTI records and nobody awaits, and work that holds the records back."""

import ctypes
import struct
import time

import pytest

from tests.nvidia.client import MS, US
from tests.nvidia.cupti_rig import LASTING_COST, change_level, gpu_of, start, step
from tests.support.tracing import Tracer, wait_for

LOADED = (f"CUPTI is loaded for level full, so {LASTING_COST}",)


def notes(tracer):
    return tracer.poll()[0].notes


@pytest.mark.parametrize(("between", "in_graph"), [("light", False), ("off", True)])
def test_a_launch_does_not_get_the_time_of_a_twin_from_another_level(cupti, between, in_graph):
    def scenario(cuda, in_graph):
        def launch(ns):
            if in_graph:
                cuda.call("cuGraphLaunch", graph, 0)
            else:
                cuda.launch(kernels[ns])
            print(flush=True)
            input()

        cuda.use()
        kernels = {ns: cuda.loaded_kernel("k", ns) for ns in (30 * MS, 50 * MS)}
        graph = cuda.instantiate(cuda.graph_of(kernels[50 * MS]))
        first = cuda.loaded_kernel("first")
        word = cuda.hold()
        cuda.launch(first)  # While it is awaited, CUPTI goes on recording.
        print(flush=True)
        input()
        launch(30 * MS)
        launch(50 * MS)
        word.value = 1
        cuda.wait()
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario, in_graph)
        for level in (between, "full"):
            change_level(tracer, level)
            step(child)
        ended_ns = int(step(child)) + tracer.unix_offset_ns
        child.wait()
        tracer.poll()

    launches = [each for each in tracer.events if hasattr(each, "dispatch_ns")]
    last = max(launches, key=lambda each: each.dispatch_ns)
    first = next(each for each in launches if each.name == "first")
    assert last.end_ns - last.begin_ns == pytest.approx(50 * MS, abs=10 * US)
    assert first.end_ns + 25 * MS < last.begin_ns < ended_ns


def test_cupti_takes_over_again_unhindered_by_long_work_from_another_level(cupti):
    def scenario(cuda):
        cuda.use()
        kernel, endless = cuda.loaded_kernel("k"), cuda.loaded_kernel("endless", 10**12)
        graph = cuda.instantiate(cuda.graph_of(cuda.loaded_kernel("node")))
        word = cuda.hold()
        cuda.launch(kernel)
        print(flush=True)
        input()
        cuda.launch(endless, stream=cuda.stream())
        word.value = 1
        while True:
            cuda.call("cuGraphLaunch", graph, 0)
            cuda.call("cuStreamSynchronize", 0)
            print(flush=True)
            input()

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario)
        change_level(tracer, "off")
        step(child)
        change_level(tracer, "full")
        wait_for(lambda: step(child) and gpu_of(tracer).kernels["node"].timed, timeout=4)
        assert (notes(tracer), tracer.poll()[0].lost) == (LOADED, {})


def test_a_copy_does_not_get_the_time_of_a_batched_twin(cupti):
    def scenario(cuda):
        cuda.use()
        stream, size = cuda.stream(), 5 * MS
        to, source = cuda.get("cuMemAlloc", size), cuda.get("cuMemAlloc", size)
        ahead, between = cuda.loaded_kernel("ahead", 50 * MS), cuda.loaded_kernel("between", MS)
        cuda.launch(ahead, stream=stream)
        arrays = [struct.pack("Q", each) for each in (to, source, size)]
        cuda.call("cuMemcpyBatchAsync", *arrays, 1, 0, 0, 0, stream)
        cuda.launch(between, stream=stream)
        cuda.call("cuMemcpyDtoDAsync", to, source, size, stream)
        cuda.wait()

    result = cupti.run(scenario)
    launches = [each for each in result.events if hasattr(each, "dispatch_ns")]
    launches.sort(key=lambda each: each.begin_ns)
    assert [each.kind for each in launches] == ["kernel", "kernel", "copy"]


def test_long_work_that_nobody_awaits_is_not_taken_for_another_profiler(cupti):
    def scenario(cuda):
        cuda.use()
        kernel, size = cuda.loaded_kernel("k"), 10**12
        cuda.launch(kernel)
        arrays = [struct.pack("Q", each) for each in (*[cuda.get("cuMemAlloc", 64)] * 2, size)]
        cuda.call("cuMemcpyBatchAsync", *arrays, 1, 0, 0, 0, cuda.stream())
        while True:
            cuda.launch(kernel, 9)
            cuda.call("cuStreamSynchronize", 0)
            print(flush=True)
            input()

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario)
        wait_for(lambda: gpu_of(tracer).kernels["k"].timed == 10 or notes(tracer) != LOADED)
        step(child)
        wait_for(lambda: gpu_of(tracer).kernels["k"].timed == 19 or notes(tracer) != LOADED)
        assert (notes(tracer), tracer.poll()[0].lost) == (LOADED, {})


def test_a_launch_that_holds_records_back_shows_until_it_ends_and_events_stand_in(cupti):
    def scenario(cuda):
        cuda.use(0)
        stuck = cuda.loaded_kernel("stuck")
        word = cuda.hold()
        cuda.launch(stuck)
        time.sleep(0.3)
        cuda.use(1)
        kernel = cuda.loaded_kernel("k", 100 * US)
        graph = cuda.instantiate(cuda.graph_of(cuda.loaded_kernel("node")))
        for _ in range(2):
            cuda.launch(kernel, 10)
            cuda.wait()
            print(flush=True)
            input()
        word.value = 1  # Nothing ever waits for that stream.
        print(flush=True)
        input()
        cuda.replay(graph)
        print(flush=True)
        input()

    def gpus():
        return {name: gpu for gpu in tracer.poll()[0].devices for name in gpu.kernels}

    def accounted_for():
        return gpus()["k"].kernels["k"].timed + sum(tracer.poll()[0].lost.values())

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario)
        wait_for(lambda: gpus()["stuck"].oldest_age_ns > 5000 * MS)
        assert gpus()["k"].oldest_age_ns == 0
        wait_for(lambda: notes(tracer) != LOADED or accounted_for())
        step(child)
        wait_for(lambda: accounted_for() >= 10)
        held_note = notes(tracer)[0]
        step(child)
        wait_for(lambda: gpus()["stuck"].oldest_age_ns == 0, timeout=5)
        wait_for(lambda: accounted_for() == 20 and notes(tracer) == LOADED)
        assert "with events" in held_note
        assert gpus()["stuck"].kernels["stuck"].time_ns == US
        step(child)
        wait_for(lambda: gpus()["k"].kernels["node"].timed)


def test_with_too_many_awaited_events_stand_in(cupti):
    def scenario(cuda):
        cuda.use()
        graph = cuda.instantiate(
            cuda.graph_of(*(cuda.loaded_kernel(f"k{i}", 1) for i in range(1000)))
        )
        word = cuda.hold()
        ctypes.c_uint32.in_dll(ctypes.CDLL("libcupti.so.13"), "stub_cupti_drops").value = 1 << 30
        for _ in range(2200):
            cuda.call("cuGraphLaunch", graph, 0)
        word.value = 1
        cuda.wait()

    result = cupti.run(scenario)
    (graph,) = result.gpu.graphs.values()
    assert (0 < graph.timed < 200, "no_timer" in result.batch.lost) == (True, False)
