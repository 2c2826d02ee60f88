import struct

import pytest

from tests.nvidia.client import Cuda
from tests.nvidia.rig import launches


@pytest.mark.parametrize("way", ["by type", "CUDA 11", "any node"])
def test_edited_nodes_are_counted_as_what_they_have_become(rig, way):
    def scenario(cuda, way):
        cuda.use()
        old, memory = cuda.kernel("old"), cuda.get("cuMemAlloc", 1000)
        with cuda.capture() as capture:
            cuda.launch(old, 2, stream=capture.stream)
            cuda.call("cuMemcpyDtoDAsync", memory, memory + 500, 1, capture.stream)
            cuda.call("cuMemsetD8Async", memory, 0, 2, capture.stream)
        executable = cuda.instantiate(capture.graph)
        cuda.replay(executable)

        end = (*[0] * 4, 2, 0, memory, *[0] * 4)
        edits = {
            "Kernel": struct.pack("Q7I36x", cuda.kernel("new"), *[1] * 7),
            "Memcpy": struct.pack("25Q", *end, *end, 5, 2, 1),
            "Memset": struct.pack("2Q2I2Q", memory, 0, 0, 4, 5, 1),
        }
        driver = Cuda(version=11080) if way == "CUDA 11" else cuda
        for node_type, (kind, parameters) in enumerate(edits.items()):
            node = cuda.nodes_of(capture.graph)[1 + node_type]
            assert driver.attempt(f"cuGraphExec{kind}NodeSetParams", executable, node, 0, 0) == 1
            if way == "any node":
                header = struct.pack("i28x" if kind == "Memcpy" else "i12x", node_type)
                cuda.call("cuGraphExecNodeSetParams", executable, node, header + parameters)
            else:
                driver.call(f"cuGraphExec{kind}NodeSetParams", executable, node, parameters, 0)
        cuda.replay(executable, 10)

    gpu = rig.run(scenario, way).gpu
    assert launches(gpu.kernels) == {"old": 12, "new": 10}
    assert (gpu.copies["device_to_device"].bytes, gpu.fills.bytes) == (101, 202)
    assert sorted(launches(gpu.graphs).values()) == [1, 10]
    assert not gpu.graph_nodes_inexact


def test_a_node_is_not_counted_while_it_is_switched_off(rig):
    def scenario(cuda):
        cuda.use()
        graph = cuda.graph_of(cuda.kernel("sometimes"), cuda.kernel("always"))
        executable = cuda.instantiate(graph)
        for enabled, times in ((1, 1), (0, 10), (0, 10), (1, 2)):
            cuda.call("cuGraphNodeSetEnabled", executable, cuda.nodes_of(graph)[0], enabled)
            cuda.replay(executable, times)

    gpu = rig.run(scenario).gpu
    assert launches(gpu.kernels) == {"sometimes": 3, "always": 23}
    assert not gpu.graph_nodes_inexact


@pytest.mark.parametrize("order", [1, -1])
def test_an_update_beside_a_switched_off_node_is_inexact(rig, order):
    def scenario(cuda, order):
        cuda.use()
        graph, other = (cuda.graph_of(cuda.kernel(name)) for name in "ab")
        executable = cuda.instantiate(graph)
        steps = [
            ("cuGraphNodeSetEnabled", executable, cuda.nodes_of(graph)[0], 0),
            ("cuGraphExecUpdate", executable, other, 0),
        ]
        for step in steps[::order]:
            cuda.call(*step)
        cuda.replay(executable)

    assert rig.run(scenario, order).gpu.graph_nodes_inexact
