"""What `full` gives with CUPTI."""

import ctypes
import os
import struct
import time

import pytest

from tests.nvidia.client import MS, US
from tests.nvidia.cupti_rig import LASTING_COST, timed


def test_kernels_have_exact_times_on_our_clock(cupti):
    def scenario(cuda):
        cuda.use()
        short, long = cuda.kernel("short", 700), cuda.library_kernel("long", 50 * US)
        began_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        for _ in range(500):
            cuda.launch(short, blocks=3)
            cuda.launch(long)
        cuda.wait()
        return began_ns, time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    result = cupti.run(scenario)
    gpu, (began_ns, ended_ns) = result.gpu, map(result.unix_ns, result.answer)
    assert timed(gpu.kernels) == {"short": (500, 500, 500 * 2100), "long": (500, 500, 25 * MS)}
    assert gpu.busy_ns == pytest.approx(500 * 2100 + 25 * MS, rel=0.01)
    assert (gpu.busy_estimated, result.batch.lost) == (False, {})
    assert result.batch.notes == (f"CUPTI is loaded for level full, so {LASTING_COST}",)
    shorts = [event for event in result.events if getattr(event, "name", "") == "short"]
    assert {(event.size, event.block_size, event.weight) for event in shorts} == {(3, 64, 1)}
    assert all(began_ns - MS < each.dispatch_ns <= each.begin_ns < ended_ns + MS for each in shorts)


def test_each_kernel_of_a_graph_has_its_time_and_busy_time_counts_it_once(cupti):
    def scenario(cuda):
        cuda.use()
        kernels = [cuda.kernel(f"k{i}", i * US) for i in range(1, 11)]
        cuda.replay(cuda.instantiate(cuda.graph_of(*kernels)), 100)
        cuda.launch(kernels[0], 7)
        cuda.wait()

    result = cupti.run(scenario)
    gpu = result.gpu
    expected = {f"k{i}": (100, 100, 100 * i * US) for i in range(2, 11)}
    assert timed(gpu.kernels) == expected | {"k1": (107, 107, 107 * US)}
    assert {(each.in_graphs, each.timed_in_graphs) for each in gpu.kernels.values()} == {(100, 100)}
    assert list(timed(gpu.graphs).values()) == [(100, 100, 5500 * US)]
    assert gpu.busy_ns == pytest.approx(5507 * US, rel=0.01)
    assert (sum(gpu.kernel_duration.counts), sum(gpu.queue_delay.counts)) == (1007, 7)
    assert result.batch.lost == {}


@pytest.mark.parametrize("as_kernels", [False, True])
def test_copies_and_fills_are_timed_even_if_they_block_or_run_in_a_graph(cupti, as_kernels):
    def scenario(cuda, as_kernels):
        cuda.use()
        library = ctypes.CDLL("libcupti.so.13")
        ctypes.c_bool.in_dll(library, "stub_cupti_older_graphs").value = as_kernels
        first, second = cuda.get("cuMemAlloc", 1 << 20), cuda.get("cuMemAlloc", 1 << 20)
        pageable = ctypes.create_string_buffer(4096)
        cuda.call("cuMemcpyHtoD", first, pageable, 4096)
        cuda.call("cuMemcpyDtoHAsync", pageable, first, 100, 0)
        cuda.call("cuMemsetD8Async", first, 0, 300, 0)
        with cuda.capture() as capture:
            cuda.call("cuMemcpyDtoDAsync", first, second, 200_000, capture.stream)
            cuda.call("cuMemcpyDtoDAsync", first, second, 10, capture.stream)
            cuda.call("cuMemsetD32Async", first, 0, 25, capture.stream)
        cuda.replay(cuda.instantiate(capture.graph), 2)

    result = cupti.run(scenario, as_kernels)
    assert timed(result.gpu.copies) == {
        "host_to_device": (1, 1, 4096),
        "device_to_host": (1, 1, 100),
        "device_to_device": (4, 4, 400_020),
    }
    assert timed({"": result.gpu.fills}) == {"": (3, 3, 500)}
    assert result.batch.lost == {}


def test_a_copy_between_devices_is_timed(cupti):
    def scenario(cuda):
        cuda.use(1)
        far = cuda.get("cuMemAlloc", 1000)
        cuda.use(0)
        cuda.call("cuMemcpyDtoDAsync", far, cuda.get("cuMemAlloc", 1000), 700, 0)
        cuda.wait()

    result = cupti.run(scenario)
    copies = [timed(gpu.copies) for gpu in result.batch.devices if gpu.copies]
    assert (copies, result.batch.lost) == ([{"peer_to_peer": (1, 1, 700)}], {})


def test_a_copy_does_not_take_the_record_of_one_in_another_direction(cupti):
    def scenario(cuda):
        cuda.use()
        device, host = cuda.get("cuMemAlloc", 64), cuda.get("cuMemHostAlloc", 64, 0)
        kernel = cuda.kernel("k", 5 * MS)
        cuda.launch(kernel)
        cuda.call("cuMemcpyAsync", host + 32, host, 8, 0)
        cuda.launch(kernel)
        cuda.call("cuMemcpyAsync", device, host, 8, 0)
        cuda.wait()

    result = cupti.run(scenario)
    spans = sorted(result.events, key=lambda each: each.begin_ns)
    assert [each.size for each in spans if hasattr(each, "weight")] == [1, 1, 8]
    assert result.batch.lost == {}


def test_look_alike_launches_keep_to_their_own_devices_and_streams(cupti):
    def scenario(cuda):
        for device, duration_ns in enumerate((300 * US, 20 * US)):
            cuda.use(device)
            kernel = cuda.kernel("k", duration_ns)
            cuda.in_threads(lambda kernel=kernel: cuda.launch(kernel, 50, stream=2), 2)
            cuda.in_threads(lambda kernel=kernel: cuda.launch(kernel, 50), 2)
        for device in range(2):
            cuda.use(device)
            cuda.wait()

    result = cupti.run(scenario)
    works = sorted(timed(gpu.kernels)["k"] for gpu in result.batch.devices if gpu.id)
    assert works == [(200, 200, 4 * MS), (200, 200, 60 * MS)]
    assert result.batch.lost == {}


def test_a_refused_launch_is_not_awaited(cupti):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k")
        assert cuda.attempt("cuLaunchKernel", kernel, 1, 1, 1, 2048, 1, 1, 0, 0, 0, 0)
        cuda.launch(kernel)
        cuda.wait()

    result = cupti.run(scenario)
    assert (timed(result.gpu.kernels), result.batch.lost) == ({"k": (1, 1, US)}, {})


def test_a_graph_with_uncounted_nodes_still_has_its_time(cupti):
    def scenario(cuda):
        cuda.use()
        graph = cuda.graph_of(cuda.kernel("a", 4 * US), cuda.kernel("b", 6 * US))
        cuda.get("cuGraphAddNode", graph, 0, 0, struct.pack("i", 13))
        cuda.replay(cuda.instantiate(graph), 5)

    result = cupti.run(scenario)
    assert result.gpu.graph_nodes_inexact
    assert list(timed(result.gpu.graphs).values()) == [(5, 5, 50 * US)]
    assert result.batch.lost == {}


def test_a_capture_on_another_thread_survives_our_flushes(cupti):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k")
        cuda.launch(kernel)
        with cuda.capture() as capture:
            cuda.in_threads(lambda: cuda.launch(kernel, stream=cuda.stream()))
            time.sleep(0.1)
            cuda.launch(kernel, stream=capture.stream)
        cuda.replay(cuda.instantiate(capture.graph))

    assert timed(cupti.run(scenario).gpu.kernels) == {"k": (3, 3, 3 * US)}


def test_it_is_not_loaded_in_the_middle_of_a_capture(cupti):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k", 100 * US)
        with cuda.capture() as capture:
            cuda.in_threads(lambda: cuda.launch(kernel, stream=cuda.stream()))
            cuda.launch(kernel, stream=capture.stream)
            with open("/proc/self/maps") as maps:
                loaded = "libcupti" in maps.read()
        cuda.replay(cuda.instantiate(capture.graph))
        return loaded

    result = cupti.run(scenario)
    assert (result.answer, result.gpu.kernels["k"].timed_in_graphs) == (False, 1)


def test_a_context_that_ends_keeps_the_times_of_its_work(cupti):
    def scenario(cuda):
        for _ in range(3):
            cuda.use()
            cuda.launch(cuda.kernel("k"), 10)
            cuda.wait()
            cuda.call("cuDevicePrimaryCtxReset", 0)

    result = cupti.run(scenario)
    assert (timed(result.gpu.kernels), result.batch.lost) == ({"k": (30, 30, 30 * US)}, {})


def test_at_exit_what_has_ended_has_its_time_and_the_rest_is_unfinished(cupti):
    def scenario(cuda):
        cuda.use()
        quick, endless = cuda.kernel("quick"), cuda.kernel("endless", 10**12)
        cuda.call("cuFuncLoad", endless)
        cuda.launch(quick, 2)
        cuda.launch(endless, 2)

    result = cupti.run(scenario)
    assert timed(result.gpu.kernels) == {"quick": (2, 2, 2 * US), "endless": (2, 0, None)}
    assert result.batch.lost == {"unfinished": 2}


def test_a_forked_child_leaves_cupti_alone(cupti):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k")
        cuda.launch(kernel, 10)

        __import__("warnings").simplefilter("ignore")
        if (child := os.fork()) == 0:
            ctypes.CDLL("libcupti.so.13").cuptiSubscribe  # noqa: B018
            ctypes.CDLL(None).exit(3)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        cuda.launch(kernel, 10)
        cuda.wait()
        return status

    result = cupti.run(scenario)
    assert (result.answer, timed(result.gpu.kernels)) == (3, {"k": (20, 20, 20 * US)})
