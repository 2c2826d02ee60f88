"""The kernels with which HIP copies and fills count as copies and fills."""

import pytest

from tests.amd.support import duration_ns, run
from tests.amd.transfers import counted_transfers, hips_transfers, totals
from tests.rocm_sim import rig

GPU = rig.GPU_UUIDS[0]


@pytest.mark.parametrize("in_gpu_memory", ["0", "1"])
@pytest.mark.parametrize(
    ("scenario", "asked_bytes"),
    [
        ("linear", 2_097_152 + 100_003 + 4099 + 3 + 1000 + 2000),
        ("fills", 1_048_576 + 100_002 + 4004 + 1002),
        ("boxes", 512 * 30 + 100 * 20 + 33 * 10 + 200 * 9 * 5 + 301 * 7 + 100 * 6 * 3),
        ("graph", 5 * (65_536 + 50_000)),
    ],
)
def test_blits_have_exact_bytes_wherever_their_arguments_are(scenario, asked_bytes, in_gpu_memory):
    done = run(f"hip-memory-client {scenario}", level="light", HIP_FORCE_DEV_KERNARG=in_gpu_memory)

    assert counted_transfers(done) == totals(hips_transfers(done))
    assert sum(size for _, size in counted_transfers(done).values()) == asked_bytes
    assert not done.result.gpu.bytes_inexact
    assert done.log.events("dispatch")
    assert done.counted == {}


def test_a_blit_to_or_from_the_host_has_that_direction():
    done = run("hip-memory-client linear", level="light", GPU_FORCE_BLIT_COPY_SIZE="64")

    if rig.VERSION >= "6.3":
        assert done.log.events("copy", engine="hip", to="host")
        assert counted_transfers(done) == totals(hips_transfers(done))
    assert counted_transfers(done)[GPU, "host_to_device"] == (1, 1000)
    assert counted_transfers(done)[GPU, "device_to_host"] == (1, 2000)


def test_a_blit_between_gpus_is_a_peer_copy_of_its_source():
    done = run("hip-memory-client peer", level="light", SIMKFD_GPUS="2")

    assert done.log.events("copy", engine="hip", to="gpu1")
    assert counted_transfers(done) == totals(hips_transfers(done))


@pytest.mark.parametrize(("scenario", "kind"), [("graph", "copy"), ("fills", "fill")])
def test_blits_are_timed_as_their_kernels_ran(scenario, kind):
    done = run(f"hip-memory-client {scenario}")

    kernels = [e for e in done.log.events("dispatch") if f"rocclr_{kind}" in e["kernel"]]
    moved = done.log.events(kind, engine="hip")
    assert moved
    for launch, kernel, truth in zip(done.launches(kind), kernels, moved, strict=True):
        assert launch.size == truth["bytes"]
        assert abs(launch.end_ns - launch.begin_ns - duration_ns(kernel)) < rig.CLOCK_TOLERANCE_NS


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("strange __amd_rocclr_copyBuffer", {(GPU, "device_to_device"): (1, 0)}),
        ("strange __amd_rocclr_copyImage", {(GPU, "device_to_device"): (1, 0)}),
        ("strange __amd_rocclr_fillBufferUnAligned", {(GPU, "fill"): (1, 0)}),
        ("unreadable", {(GPU, "device_to_device"): (2, 0)}),
    ],
)
def test_a_blit_whose_size_cannot_be_had_is_counted_without_bytes(scenario, expected):
    done = run(f"hsa-memory-client {scenario}", level="light")

    assert counted_transfers(done) == expected
    assert done.result.gpu.bytes_inexact


def test_the_newest_fill_kernel_has_its_pieces_added_up():
    done = run("hsa-memory-client unaligned", level="light")

    assert counted_transfers(done) == {(GPU, "fill"): (1, 1624)}


def test_hips_other_kernels_stay_kernels():
    done = run("hsa-memory-client strange __amd_rocclr_initHeap", level="light")

    assert done.counted == {"__amd_rocclr_initHeap": 1}
    assert counted_transfers(done) == {}
