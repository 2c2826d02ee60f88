"""Records that are wrong, missing or late."""

import ctypes
import subprocess
import time

import pytest

from tests.nvidia.client import MS, US
from tests.nvidia.cupti_rig import gpu_of, start, step, timed
from tests.support.tracing import Tracer, wait_for

FAULTS = ["zero", "no start", "backwards", "marker"]


@pytest.mark.parametrize("in_graph", [False, True])
def test_impossible_times_are_counted_as_invalid_and_kept_out(cupti, in_graph):
    def scenario(cuda, names, in_graph):
        cuda.use()
        kernels = [cuda.kernel(name) for name in (*names, "sound")]
        if in_graph:
            cuda.replay(cuda.instantiate(cuda.graph_of(*kernels)), 5)
        else:
            for kernel in kernels * 5:
                cuda.launch(kernel)
        cuda.wait()

    result = cupti.run(scenario, FAULTS, in_graph)
    expected = dict.fromkeys(FAULTS, (5, 0, None)) | {"sound": (5, 5, 5 * US)}
    assert timed(result.gpu.kernels) == expected
    assert sum(result.gpu.kernel_duration.counts) == 5
    assert {event.name for event in result.events if hasattr(event, "name")} == {"sound"}
    # Without all its nodes, nobody knows how long a graph took.
    assert result.batch.lost == {"invalid": 20} | ({"timing_failed": 5} if in_graph else {})


def test_dropped_records_are_counted_and_put_no_later_ones_out_of_step(cupti):
    def scenario(cuda):
        cuda.use()
        kernels = [cuda.kernel("a"), cuda.kernel("b")]
        cuda.launch(kernels[1])
        drops = ctypes.c_uint32.in_dll(ctypes.CDLL("libcupti.so.13"), "stub_cupti_drops")
        drops.value = 3
        cuda.launch(kernels[0], 3)
        cuda.launch(kernels[1])
        resumed_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        cuda.launch(kernels[0], 10)
        cuda.wait()
        return resumed_ns

    result = cupti.run(scenario)
    assert result.batch.lost == {"timing_failed": 3}
    work = result.gpu.kernels["a"]
    assert (work.launches, work.timed, work.estimated, work.time_ns) == (13, 10, 3, 13 * US)
    dispatches = [each.dispatch_ns for each in result.events if getattr(each, "name", "") == "a"]
    assert min(dispatches) > result.unix_ns(result.answer) - 5 * US


def test_a_flood_of_drops_is_counted_exactly(cupti):
    def scenario(cuda):
        cuda.use()
        kernel, other = cuda.kernel("k", 1), cuda.kernel("other", 1)
        graph = cuda.instantiate(cuda.graph_of(*[cuda.kernel("node", 1)] * 10))
        drops = ctypes.c_uint32.in_dll(ctypes.CDLL("libcupti.so.13"), "stub_cupti_drops")
        drops.value = 1000
        cuda.launch(kernel, 1000)
        cuda.launch(other)
        cuda.launch(kernel, 1000)
        for dropped in (1, 0) * 500:
            drops.value = dropped
            cuda.call("cuGraphLaunch", graph, 0)
        cuda.wait()

    result = cupti.run(scenario)
    kernels, (graph,) = result.gpu.kernels, result.gpu.graphs.values()
    assert (kernels["k"].timed, kernels["node"].timed, graph.timed) == (1000, 9500, 500)
    assert result.batch.lost == {"timing_failed": 2000}


def test_times_stay_true_when_the_wall_clock_is_stepped(cupti):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k")
        step = ctypes.c_int64.in_dll(ctypes.CDLL("libcupti.so.13"), "stub_cupti_clock_step_ns")
        for step.value in (0, -3600 * 10**9, 3600 * 10**9):
            cuda.launch(kernel, 10)
            cuda.wait()
            print(flush=True)
            input()

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario)
        for total in (10, 20, 30):
            wait_for(lambda total=total: kernel_of(tracer, "k").timed == total)
            step(child)
        assert (kernel_of(tracer, "k").time_ns, tracer.poll()[0].lost) == (30 * US, {})


def kernel_of(tracer, name):
    return gpu_of(tracer).kernels[name]


def test_records_arrive_while_the_gpu_is_never_idle(cupti):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("k", 20 * MS), 1000)
        print(flush=True)
        input()

    with Tracer() as tracer:
        start(tracer, cupti, scenario)
        wait_for(lambda: kernel_of(tracer, "k").timed)
        work = kernel_of(tracer, "k")
        assert (work.timed < 1000, work.estimated) == (True, 0)


def test_a_hang_shows_and_the_kernel_keeps_its_time_if_it_ends(cupti):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("stuck", 2000 * MS))
        print(flush=True)
        input()

    with Tracer() as tracer:
        start(tracer, cupti, scenario)
        wait_for(lambda: gpu_of(tracer).oldest_age_ns > 500 * MS)
        wait_for(lambda: kernel_of(tracer, "stuck").time_ns == 2000 * MS)
        wait_for(lambda: gpu_of(tracer).oldest_age_ns == 0)
        assert "another profiler" not in tracer.poll()[0].notes[0]


def test_a_backlog_takes_few_buffers_and_little_of_the_gpus_memory(cupti):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("long", 2000 * MS))
        time.sleep(0.3)
        cuda.replay(cuda.instantiate(cuda.graph_of(*[cuda.kernel("short", 100)] * 200)), 250)
        library = ctypes.CDLL("libcupti.so.13")
        names = ("stub_cupti_buffers", "stub_cupti_pool_limit")
        figures = [ctypes.c_uint32.in_dll(library, name).value for name in names]
        cuda.wait()
        return figures

    result = cupti.run(scenario)
    buffers, pool_limit = result.answer
    assert buffers < 500  # At the smallest size, 50,000 records would take 12,500.
    assert 0 < pool_limit <= 8
    assert result.gpu.kernels["short"].timed == 50_000


def test_memory_stays_flat_over_millions_of_records(cupti):
    def scenario(cuda, rounds):
        def resident_kib():
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) for line in status if line.startswith("RssAnon"))

        cuda.use()
        graph = cuda.instantiate(cuda.graph_of(*[cuda.kernel("k", 1)] * 1000))
        sizes = []
        for _ in range(rounds):
            cuda.replay(graph, 20)
            time.sleep(0.01)
            sizes.append(resident_kib())
        return max(sizes) - sizes[0]

    with Tracer(depth="metrics") as tracer:
        command = cupti.command(scenario, 150)
        child = tracer.start(command, "full", cupti.env, stdout=subprocess.PIPE)
        growth_kib = int(child.communicate(timeout=120)[0])
        work, lost = kernel_of(tracer, "k"), tracer.poll()[0].lost
    assert growth_kib < 100 << 10  # The records take seven times as much.
    assert work.launches == 3_000_000
    assert 0 <= work.timed + sum(lost.values()) - work.launches <= 3000  # Graphs can be lost too.
    assert work.time_ns == work.timed > 0
    assert "invalid" not in lost
