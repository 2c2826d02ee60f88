"""Launches of one name, kept apart by their setting."""

import ctypes
import subprocess

import pytest

from telemetry.collector.directory import segment_paths
from telemetry.collector.segment_file import SegmentFile
from tests.nvidia.client import US
from tests.support.tracing import Tracer


def ops_of(name, rig, scenario, *arguments):
    """What the hook kept for each op of this name, at `light`."""
    with Tracer(draining=False) as tracer:
        command = rig.command(scenario, *arguments)
        assert tracer.start(command, "light", rig.env, stdout=subprocess.DEVNULL).wait() == 0
        (path,) = segment_paths(tracer.directory)
        segment = SegmentFile(path, "all")
        segment.reader.drain()
        reading = segment.reader.read()
        segment.close()
    numbers = {op.number for op in reading.new_ops if op.name.startswith(name)}
    return [op for op in reading.ops if op.number in numbers]


@pytest.mark.parametrize(("shared_bytes", "between"), [(0, 0), (4096, 10)])
def test_launches_that_differ_only_in_what_came_before_are_kept_apart(rig, shared_bytes, between):
    def scenario(cuda, shared_bytes, between):
        cuda.use()
        product, norm = cuda.kernel("product", US), cuda.kernel("norm", 0)
        leaders = {1: cuda.kernel("short", 0), 50: cuda.kernel("long", 0)}
        for _ in range(100):
            for length, leader in leaders.items():
                cuda.launch(leader)
                cuda.launch(norm, between)
                parameters = ctypes.byref(ctypes.pointer(ctypes.c_uint(length)))
                cuda.call("cuLaunchKernel", product, *[1] * 6, shared_bytes, 0, parameters, 0)
        cuda.wait()

    ops = ops_of(b"product", rig, scenario, shared_bytes, between)
    assert sum(op.launches for op in ops) == 200
    means = sorted(op.timed_ns / op.timed for op in ops if op.launches > 90)
    assert means == pytest.approx([1 * US, 50 * US], rel=0.01)


def test_a_product_is_known_by_the_exact_grid_of_the_product_before_it(rig):
    def scenario(cuda):
        cuda.use()
        product, leader = cuda.kernel("product", US), cuda.kernel("leader", 0)
        norm = cuda.kernel("norm", 0)
        for _ in range(100):
            for length, blocks in ((1, 128), (50, 132)):
                cuda.launch(norm, 20)
                cuda.call("cuLaunchKernel", leader, blocks, *[1] * 5, 4096, 0, 0, 0)
                parameters = ctypes.byref(ctypes.pointer(ctypes.c_uint(length)))
                cuda.call("cuLaunchKernel", product, *[1] * 6, 4096, 0, parameters, 0)
        cuda.wait()

    ops = ops_of(b"product", rig, scenario)
    means = sorted(op.timed_ns / op.timed for op in ops if op.launches > 90)
    assert means == pytest.approx([1 * US, 50 * US], rel=0.01)


@pytest.mark.parametrize(
    ("names", "repeats", "strata"), [(1, 2, 0), (1, 6, 32), (30, 6, 512)], ids=str
)
def test_varying_grids_take_a_bounded_number_of_ops(rig, names, repeats, strata):
    def scenario(cuda, names, repeats):
        cuda.use()
        for number in range(names):
            kernel = cuda.kernel(f"k{number}", 0)
            for blocks in range(256, 320):
                cuda.launch(kernel, repeats, blocks=blocks)

    ops = ops_of(b"k", rig, scenario, names, repeats)
    assert sum(op.launches for op in ops) == names * 64 * repeats
    assert len(ops) == names + strata


def test_a_reused_handle_does_not_inherit_a_stratum(rig):
    def scenario(cuda):
        cuda.use()
        for name in ("first", "second"):
            kernel = cuda.kernel(name)
            cuda.launch(kernel, 20)
            cuda.call("cuModuleUnload", kernel)

    kernels = rig.run(scenario, level="light").gpu.kernels
    assert (kernels["first"].launches, kernels["second"].launches) == (20, 20)


def test_hundreds_of_settings_that_take_turns_all_get_a_stratum(rig):
    def scenario(cuda):
        cuda.use()
        kernels = [cuda.kernel(f"k{number}", "0 idle") for number in range(400)]
        for kernel in kernels * 80:
            cuda.launch(kernel)

    assert len(ops_of(b"k", rig, scenario)) == 2 * 400
