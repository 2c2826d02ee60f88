import ctypes
import subprocess
import time

import pytest

from telemetry.native_hook import SOURCES
from tests.nvidia.rig import HERE
from tests.support.compiler import compile_c


def test_a_surge_of_forty_mib_leaves_little_behind(tmp_path):
    sources = HERE / "programs/surge.c", SOURCES / "cuda/cupti/buffers.c"

    assert int(subprocess.check_output([compile_c(tmp_path / "surge", *sources)])) < 6 << 10


@pytest.mark.parametrize(("nodes", "most"), [(100, 2), (400, 4), (779, 6)])
def test_a_graph_takes_few_buffers_and_leaves_little_room_for_others(cupti, nodes, most):
    def scenario(cuda, nodes):
        cuda.use()
        graph = cuda.instantiate(cuda.graph_of(*[cuda.kernel("k", 1)] * nodes))
        library, taken, rooms = ctypes.CDLL("libcupti.so.13"), [], []
        buffers = ctypes.c_uint32.in_dll(library, "stub_cupti_buffers")
        for _ in range(5):
            buffers.value = 0
            cuda.replay(graph)
            taken.append(buffers.value)
            rooms.append(ctypes.c_uint32.in_dll(library, "stub_cupti_room").value)
            time.sleep(0.03)
        return sorted(taken)[2], sorted(rooms)[2]  # A stall of the hook's thread changes sizes.

    result = cupti.run(scenario, nodes)
    buffers, room = result.answer
    assert nodes / 300 < buffers <= most  # At the usual size, one holds 35 records.
    assert room < 8 << 10
    assert (result.gpu.kernels["k"].timed, result.batch.lost) == (5 * nodes, {})


def test_the_room_that_a_graph_did_not_take_goes_to_no_other_launch(cupti):
    def scenario(cuda):
        cuda.use()
        kernel, library = cuda.kernel("k", 1), ctypes.CDLL("libcupti.so.13")
        ctypes.c_uint32.in_dll(library, "stub_cupti_drops").value = 400
        cuda.replay(cuda.instantiate(cuda.graph_of(*[kernel] * 400)))
        cuda.launch(kernel)
        return ctypes.c_uint32.in_dll(library, "stub_cupti_room").value

    assert 0 < cupti.run(scenario).answer < 8 << 10
