"""The runtime's calls that copy and fill are counted, as the simulator's log has them."""

from pathlib import Path

import pytest

from tests.amd.support import HOOK, MIB, duration_ns, run
from tests.amd.transfers import counted_transfers, hips_transfers, totals
from tests.rocm_sim import rig
from tests.support.compiler import compile_c

GPU = rig.GPU_UUIDS[0]


@pytest.mark.parametrize("level", ["light", "full"])
def test_each_way_to_copy_is_counted_and_asynchronous_ones_are_timed_only_at_full(level):
    done = run("hsa-client copies", level=level)

    blocking, asynchronous = (100_000, 4001), (200_000, 300_000, 40_000)
    logged = [e for e in done.log.events("copy") if e["bytes"] in blocking + asynchronous]
    assert len(logged) == 9
    assert counted_transfers(done) == totals(logged + done.log.events("fill"))
    truths = [entry for entry in logged if level == "full" or entry["bytes"] in blocking]
    for launch, truth in zip(done.launches("copy"), truths, strict=True):
        assert {(GPU, launch.name): (1, launch.size)} == totals([truth])
        assert launch.end_ns - launch.begin_ns > duration_ns(truth) - rig.CLOCK_TOLERANCE_NS


def test_direction_follows_the_memory_when_both_ends_name_the_gpu():
    done = run("hsa-client copies-by-gpu")

    assert counted_transfers(done) == {
        (GPU, "host_to_device"): (1, 100_000),
        (GPU, "device_to_host"): (1, 200_000),
    }


@pytest.mark.parametrize("level", ["light", "full"])
@pytest.mark.parametrize(
    "command",
    [
        "hip-client copies",
        "hip-client uploads 65536 500",
        "hip-memory-client own-pages",
        "hip-memory-client rows 300",
    ],
)
def test_hip_copies_match_the_engines_that_did_them(command, level):
    done = run(command, level=level)

    assert counted_transfers(done) == totals(hips_transfers(done)) != {}
    for work in done.result.gpu.copies.values():
        assert work.timed == (work.launches if level == "full" else 0)


def test_a_copy_between_gpus_is_charged_to_its_source():
    done = run("hsa-client two-gpus", SIMKFD_GPUS="2")

    assert counted_transfers(done) == {(GPU, "peer_to_peer"): (1, MIB)}
    assert len(done.launches("copy")) == 1


def test_the_runtimes_own_fill_is_a_fill():
    done = run("hsa-memory-client fill")

    assert counted_transfers(done) == totals(done.log.events("fill")) == {(GPU, "fill"): (1, 4004)}
    assert [launch.size for launch in done.launches("fill")] == [4004]


@pytest.fixture(scope="module")
def run_batch(tmp_path_factory):
    library = tmp_path_factory.mktemp("batch") / "batch_runtime.so"
    compile_c(library, Path(__file__).with_name("batch_runtime.c"), "-shared", "-fPIC")
    env = {"HSA_TOOLS_LIB": str(library), "HOOK": str(HOOK)}
    return lambda step: run("hsa-memory-client virtual", STEP=step, **env)


def test_each_copy_of_a_batch_is_counted(run_batch):
    done = run_batch("0x12")

    assert counted_transfers(done) == {
        (GPU, "host_to_device"): (5, 1230),
        (GPU, "device_to_host"): (2, 1001),
    }
    assert not any("batched" in note for note in done.result.batch.notes)


def test_each_copy_of_a_batch_may_have_a_signal_of_its_own_as_hips_do(run_batch):
    assert run_batch("0x12").result.gpu.waits == 4


def test_a_batch_of_an_unknown_layout_is_said_to_be_uncounted(run_batch):
    done = run_batch("0xa")

    assert counted_transfers(done) == {}
    assert any("batched copies are not counted" in note for note in done.result.batch.notes)
