import ctypes
import re
import struct
import time

import pytest

from tests.nvidia.client import US
from tests.nvidia.rig import launches


@pytest.mark.parametrize("level", ["light", "full"])
def test_ten_kernels_replayed_100_times_count_as_1000(rig, level):
    def scenario(cuda):
        cuda.use()
        kernels = [cuda.kernel("a", 5 * US)] * 7 + [cuda.library_kernel("b", 5 * US)] * 3
        executable = cuda.instantiate(cuda.graph_of(*kernels))
        cuda.replay(executable, 100)
        cuda.call("cuGraphExecDestroy", executable)

    gpu = rig.run(scenario, level=level).gpu
    assert launches(gpu.kernels) == {"a": 700, "b": 300}
    assert (gpu.kernels["a"].in_graphs, gpu.kernels["a"].time_ns) == (700, None)
    (graph,) = gpu.graphs.values()
    assert graph.launches == 100
    assert graph.time_ns == pytest.approx(100 * 50 * US, rel=0.001)
    assert not gpu.graph_nodes_inexact


def test_captured_work_is_not_counted_until_it_runs(rig):
    def scenario(cuda):
        cuda.use()
        kernel, memory = cuda.kernel("k"), cuda.get("cuMemAlloc", 64)
        with cuda.capture() as capture:
            cuda.launch(kernel, 5, stream=capture.stream)
            cuda.call("cuMemcpyDtoDAsync", memory, memory + 32, 32, capture.stream)
            cuda.get("cuMemAllocAsync", 1000, capture.stream)
            cuda.launch(kernel, stream=cuda.stream())
        cuda.replay(cuda.instantiate(capture.graph), 2)

    gpu = rig.run(scenario).gpu
    assert launches(gpu.kernels) == {"k": 11}
    copies = gpu.copies["device_to_device"]
    assert (copies.launches, copies.bytes, copies.in_graphs) == (2, 64, 2)
    assert gpu.memory["device"].peak_bytes == 64


def test_recaptured_work_is_not_counted(rig):
    def scenario(cuda):
        cuda.use()
        kernel, stream = cuda.kernel("k"), cuda.stream()
        cuda.call("cuStreamBeginRecaptureToGraph", stream, 0, cuda.graph_of(kernel), 0, 0)
        cuda.launch(kernel, 5, stream=stream)
        cuda.call("cuStreamEndCapture", stream, ctypes.byref(ctypes.c_uint64()))
        cuda.launch(kernel, stream=stream)

    assert launches(rig.run(scenario).gpu.kernels) == {"k": 1}


def test_timing_on_other_threads_does_not_invalidate_a_capture(rig):
    def scenario(cuda):
        def launch_elsewhere():
            cuda.launch(cuda.kernel("beside"), 20, stream=cuda.stream())
            cuda.launch(cuda.kernel("blocks", blocking=True), stream=cuda.stream())

        cuda.use()
        with cuda.capture():
            cuda.in_threads(launch_elsewhere)
            time.sleep(0.1)

    assert rig.run(scenario).gpu.kernels["beside"].timed


def test_a_graphs_id_follows_its_contents_and_not_its_addresses(rig):
    def scenario(cuda, names):
        cuda.use()
        cuda.replay(cuda.instantiate(cuda.graph_of(*map(cuda.kernel, names))))

    (first,), (again,), (other,) = (
        rig.run(scenario, names).gpu.graphs for names in ("ab", "ab", "ac")
    )
    assert re.fullmatch("[0-9a-f]{8}", first)
    assert first == again != other


def test_child_graphs_are_counted(rig):
    def scenario(cuda):
        cuda.use()
        parent, child = (cuda.graph_of(cuda.kernel(name)) for name in ("outer", "inner"))
        for _ in range(2):
            cuda.get("cuGraphAddChildGraphNode", parent, 0, 0, child)
        cuda.replay(cuda.instantiate(parent), 3)

    assert launches(rig.run(scenario).gpu.kernels) == {"outer": 3, "inner": 6}


def test_an_updated_graph_is_counted_by_its_new_nodes(rig):
    def scenario(cuda):
        cuda.use()
        executable = cuda.instantiate(cuda.graph_of(cuda.kernel("old")))
        cuda.replay(executable, 2)
        cuda.call("cuGraphExecUpdate", executable, cuda.graph_of(cuda.kernel("new")), 0)
        cuda.replay(executable, 3)

    gpu = rig.run(scenario).gpu
    assert launches(gpu.kernels) == {"old": 2, "new": 3}
    assert not gpu.graph_nodes_inexact


@pytest.mark.parametrize("cause", ["conditional node", "edited child"])
def test_counts_that_cannot_be_known_are_marked_inexact(rig, cause):
    def scenario(cuda, cause):
        cuda.use()
        graph = cuda.graph_of(cuda.kernel("k"))
        child = cuda.graph_of(cuda.kernel("inner"))
        node = cuda.get("cuGraphAddChildGraphNode", graph, 0, 0, child)
        if cause == "conditional node":
            cuda.get("cuGraphAddNode", graph, 0, 0, struct.pack("i", 13))
        executable = cuda.instantiate(graph)
        cuda.replay(executable)
        if cause == "edited child":
            cuda.call("cuGraphExecChildGraphNodeSetParams", executable, node, child)
        cuda.replay(executable)

    gpu = rig.run(scenario, cause).gpu
    assert gpu.graph_nodes_inexact
    assert list(launches(gpu.graphs).values()) == [2]


@pytest.mark.parametrize("alike", [False, True])
def test_slow_first_launches_do_not_stop_later_ones_being_timed(rig, alike):
    def scenario(cuda, alike):
        cuda.use()
        kernel = cuda.kernel("k")
        graphs = [cuda.graph_of(*[kernel] * (1 if alike else size)) for size in range(1, 16)]
        executables = [cuda.instantiate(graph) for graph in graphs]
        for executable in executables:
            cuda.replay(executable)
        cuda.replay(executables[0], 20)

    result = rig.run(scenario, alike, env={"STUB_UPLOAD_MS": "10"})
    assert result.batch.state == "tracing"
    assert sum(graph.timed for graph in result.gpu.graphs.values()) > 10


def test_a_graph_that_runs_once_is_timed(rig):
    def scenario(cuda):
        cuda.use()
        for name in "abc":
            cuda.replay(cuda.instantiate(cuda.graph_of(cuda.kernel(name))))

    assert sum(graph.timed for graph in rig.run(scenario, level="light").gpu.graphs.values()) >= 2


def test_updates_that_change_sizes_a_little_keep_the_graphs_id(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k", 0)
        executable = cuda.instantiate(cuda.graph_of(kernel))
        for blocks in range(16, 128):
            with cuda.capture() as capture:
                cuda.launch(kernel, stream=capture.stream, blocks=blocks)
            cuda.call("cuGraphExecUpdate", executable, capture.graph, 0)
            cuda.replay(executable)

    assert sorted(launches(rig.run(scenario).gpu.graphs).values()) == [48, 64]


def test_graphs_beyond_the_quota_share_one_entry(rig):
    def scenario(cuda):
        cuda.use()
        a, b = cuda.kernel("a", 0), cuda.kernel("b", 0)
        for size in range(150):
            graph = cuda.graph_of(*[a] * (1 + size // 10), *[b] * (size % 10))
            cuda.replay(cuda.instantiate(graph))

    gpu = rig.run(scenario).gpu
    assert sorted(launches(gpu.graphs).values()) == [1] * 128 + [22]
    assert launches(gpu.kernels) == {"a": 1200, "b": 675}
    assert not gpu.graph_nodes_inexact


def test_a_nodes_name_is_read_once_until_its_handle_is_reused(rig):
    def scenario(cuda):
        cuda.use()
        first = cuda.kernel("first")
        graph = cuda.graph_of(*[first] * 10)
        executable = cuda.instantiate(graph)
        cuda.call("cuGraphExecUpdate", executable, graph, 0)
        cuda.call("cuModuleUnload", first)
        assert cuda.kernel("second") == first
        cuda.replay(cuda.instantiate(cuda.graph_of(first)))
        return ctypes.c_int.in_dll(cuda.library, "stub_names_read").value

    result = rig.run(scenario)
    assert result.answer == 2
    assert result.gpu.kernels["second"].launches == 1
