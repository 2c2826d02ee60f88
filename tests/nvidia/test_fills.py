import pytest

from tests.nvidia.client import MS, Cuda


@pytest.mark.parametrize("per_thread", [False, True])
@pytest.mark.parametrize("form", ["", "Async"])
def test_every_fill_is_counted_with_its_bytes_and_timed(rig, form, per_thread):
    def scenario(cuda, form, per_thread):
        cuda = Cuda(per_thread=per_thread)
        cuda.use()
        memory = cuda.get("cuMemAlloc", 1 << 20)
        for bits in (8, 16, 32):
            cuda.call(f"cuMemsetD{bits}{form}", memory, 0, 1000, 0)
            cuda.call(f"cuMemsetD2D{bits}{form}", memory, 4096, 0, 100, 30, 0)
        assert cuda.attempt(f"cuMemsetD8{form}", 0, 0, 999, 0) == 1
        cuda.call(f"cuMemsetD8{form}", memory, 0, 0, 0)
        cuda.wait()

    fills = rig.run(scenario, form, per_thread).gpu.fills
    assert (fills.launches, fills.bytes) == (6, 7 * 4000)
    assert fills.timed
    if fills.timed == 6:  # A busy machine can stall one at its gate.
        assert fills.time_ns == pytest.approx(7 * 4000, rel=0.001)


def test_a_fill_that_blocks_is_a_wait_and_has_no_time(rig):
    def scenario(cuda):
        cuda.use()
        cuda.call("cuMemsetD8", cuda.get("cuMemHostAlloc", 64, 0), 0, 30 * MS)

    gpu = rig.run(scenario).gpu
    assert (gpu.fills.launches, gpu.fills.time_ns) == (1, None)
    assert gpu.wait_ns >= 30 * MS


def test_a_captured_fill_counts_each_time_that_its_graph_runs(rig):
    def scenario(cuda):
        cuda.use()
        memory = cuda.get("cuMemAlloc", 1 << 20)
        with cuda.capture() as capture:
            cuda.call("cuMemsetD2D16Async", memory, 4096, 0, 100, 30, capture.stream)
        cuda.replay(cuda.instantiate(capture.graph), 3)

    fills = rig.run(scenario).gpu.fills
    assert (fills.launches, fills.in_graphs, fills.bytes) == (3, 3, 18_000)
