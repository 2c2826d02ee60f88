"""Real programs with a problem planted, on AMD's runtime and on the stub of NVIDIA's driver."""

import pytest

from telemetry.pace import causes
from tests.diagnosis.pace_watch import PLANTED, STRAGGLERS, Watch
from tests.nvidia.rig import build_stub
from tests.rocm_sim import rig as rocm


def on_the_stub(cuda, name, *words):
    """The scenarios of hip_pace_client.c."""
    cuda.use()
    size = 8 << 20
    device, pinned = cuda.get("cuMemAlloc", size), cuda.get("cuMemHostAlloc", size, 0)
    pageable = ctypes.create_string_buffer(size)  # noqa: F821
    noop, gemm = cuda.loaded_kernel("noop", 100), cuda.loaded_kernel("gemm", 100_000)
    nccl = cuda.loaded_kernel("ncclDevKernel_AllReduce", 100_000)

    def rank(compute_ms, collective_ms):
        cuda.launch(gemm, blocks=10 * int(compute_ms))
        cuda.launch(nccl, blocks=10 * int(collective_ms))
        cuda.wait()

    if name == "stall":
        for _ in range(100):
            rank(5, 5)
        while words[0] == "behind":
            cuda.launch(gemm, blocks=50)
            cuda.wait()
        if words[0] == "died":
            return
        rank(1, 60_000) if words[0] == "victim" else input()
    while True:
        if name == "healthy":
            cuda.call("cuMemcpyHtoDAsync", device, pageable, 1024, 0)
            cuda.launch(gemm, 4, blocks=500)
            cuda.call("cuMemcpyDtoHAsync", pinned, device, 4, 0)
        elif name == "launches":
            cuda.launch(noop, 1000)
        elif name == "item":
            cuda.launch(noop)
            cuda.call("cuMemcpyDtoHAsync", pinned, device, 4, 0)
        elif name == "tiny":
            for _ in range(1000):
                cuda.call("cuMemcpyHtoDAsync", device, pinned, 256, 0)
            cuda.launch(noop)
        elif name == "upload":
            source = pinned if words[0] == "pinned" else pageable
            cuda.call("cuMemcpyHtoDAsync", device, source, int(words[1]) << 10, 0)
            cuda.launch(gemm)
        else:
            rank(*words)
        cuda.wait()


@pytest.fixture(scope="session")
def stub(tmp_path_factory):
    return build_stub(tmp_path_factory.mktemp("stub-driver"))


@pytest.fixture(params=["rocm", "cuda"])
def watch(request):
    if request.param == "rocm":
        rocm.require()
        watch = Watch(lambda *words: rocm.command("hip-pace-client", *words), {})
    else:
        stub = request.getfixturevalue("stub")
        watch = Watch(lambda *words: stub.command(on_the_stub, *words), stub.env)
    with watch:
        yield watch


@pytest.mark.parametrize(("scenario", "kind"), PLANTED.items())
def test_what_keeps_the_gpu_waiting_is_found(watch, scenario, kind, monkeypatch):
    # With a small share of a core, the program makes fewer calls than a host that is flat out.
    monkeypatch.setattr(causes, "_FLAT_OUT", 500)
    monkeypatch.setattr(causes, "_FREQUENT", 100)
    watch.run(scenario)
    watch.until(lambda: watch.found)
    assert watch.found[0].kind == kind


def test_a_fed_gpu_and_even_ranks_raise_nothing(watch):
    watch.run("healthy", "rank 20 10", "rank 20 10")
    watch.work_for(1.5)
    assert not watch.found


def test_pinned_memory_is_not_taken_for_pageable(watch):
    watch.run("upload pinned 8192")
    watch.work_for(0.1)
    (gpu,) = (device for device in watch.batches[0].devices if device.id)
    assert (gpu.copies["host_to_device"].launches > 0, gpu.host_copies.pageable) == (True, 0)


@pytest.mark.parametrize(("cause", "ranks"), STRAGGLERS.items())
def test_the_rank_to_blame_is_named(watch, ranks, cause):
    watch.run(*ranks)
    watch.until(lambda: watch.found)
    assert watch.found[0].sentence.startswith((f"Rank 1 is {cause}", f"Rank 1 has {cause}"))
    assert {each.process.resource["gputap.job.id"] for each in watch.batches} == {"node:1"}


def test_a_long_copy_is_not_busy_time(stub):
    def scenario(cuda):
        cuda.use()
        device, pinned = cuda.get("cuMemAlloc", 1 << 30), cuda.get("cuMemHostAlloc", 4096, 0)
        cuda.launch(cuda.loaded_kernel("first"))
        cuda.wait()
        cuda.call("cuMemcpyHtoDAsync", device, pinned, 1 << 30, 0)
        cuda.wait()
        input()

    def copy_ns():
        gpus = [device for batch in watch.batches for device in batch.devices if device.copies]
        return gpus and gpus[0].copies["host_to_device"].time_ns

    with Watch(lambda _: stub.command(scenario), stub.env) as watch:
        watch.run("copy")
        watch.until(copy_ns)
    assert max(device.busy_ns or 0 for device in watch.batches[0].devices) < copy_ns() / 100
