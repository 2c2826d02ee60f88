"""Counts, names and times of kernels, against the simulator's log."""

import json
import math
import subprocess
from collections import Counter

import pytest

from tests.amd.support import counted, duration_ns, run, shown_name
from tests.rocm_sim import rig
from tests.support.tracing import GPUTAP

pytestmark = pytest.mark.usefixtures("route")

PROGRAMS = [
    "hsa-client kernels",
    "hsa-client threads",
    "hsa-client barrier",
    "hsa-client mixed 2048",
    "hip-client kernels",
    "hip-client threads",
    "hip-client graph 10 100",
]
SHARE_A_SIGNAL = {"hsa-client kernels": {"sim_busy"}, "hsa-client mixed 2048": {"sim_busy_softmax"}}


@pytest.mark.parametrize("program", PROGRAMS)
def test_full_times_every_kernel_as_the_gpu_did(program):
    done = run(program)

    assert done.counted == done.logged != {}
    assert (done.result.batch.state, done.result.batch.lost) == ("tracing", {})
    assert done.result.stderr == ""
    for name, work in done.result.gpu.kernels.items():
        truths = [entry for entry in done.log.events("dispatch") if shown_name(entry) == name]
        error_ns = work.time_ns - sum(map(duration_ns, truths))
        assert (work.timed, work.estimated) == (len(truths), 0)
        assert abs(error_ns) < rig.CLOCK_TOLERANCE_NS * len(truths)


@pytest.mark.parametrize("program", PROGRAMS)
def test_light_counts_every_kernel(program):
    done = run(program, level="light")

    assert done.counted == done.logged != {}
    assert done.result.batch.lost == {}
    untimed = {name for name, work in done.result.gpu.kernels.items() if not work.timed}
    assert untimed == SHARE_A_SIGNAL.get(program, set())


@pytest.mark.parametrize("program", ["hsa-client kernels", "hip-client kernels"])
def test_a_launch_has_its_four_times_and_its_shape(program):
    done = run(program)

    assert done.launches()
    for launch, truth in zip(done.launches(), done.log.events("dispatch"), strict=True):
        assert (launch.name, launch.device_id) == (shown_name(truth), rig.GPU_UUIDS[0])
        assert launch.block_size == math.prod(truth["workgroup"])
        assert launch.size == math.prod(truth["grid"]) // launch.block_size
        assert abs(launch.begin_ns - done.result.unix_ns(truth["start_ns"])) < 100_000
        assert abs(launch.end_ns - launch.begin_ns - duration_ns(truth)) < rig.CLOCK_TOLERANCE_NS
        assert done.result.batch.process.started_ns < launch.dispatch_ns <= launch.begin_ns
        assert launch.end_ns <= launch.complete_ns


def test_light_leaves_most_of_a_burst_alone():
    done = run("hip-client dispatch noop 0 30000", level="light")

    proxied = [entry for entry in done.log.events("dispatch") if entry["signal"]]
    assert done.counted == {"noop": 30000}
    assert 0 < done.result.gpu.kernels["noop"].timed == len(proxied) < 15000


def test_full_loses_nothing_when_the_queue_overflows():
    done = run("hip-client flood 40000")

    assert done.counted == done.logged == {"sim_busy": 1, "noop": 40000}
    assert done.result.gpu.kernels["noop"].timed == 40000
    assert done.result.batch.lost == {}


def test_proxy_signals_are_reused():
    done = run("hsa-client dispatch noop 0 30000")

    assert len({entry["signal"] for entry in done.log.events("dispatch")}) <= 2048


def test_a_dispatch_of_clusters_is_a_kernel_too():
    (launch,) = run("hsa-queues-client clusters").launches()

    assert (launch.name, launch.size, launch.block_size) == ("noop", 24, 128)


def test_off_passes_packets_through():
    done = run("hip-client graph 10 3", level="off")

    assert Counter(entry["signal"] for entry in done.log.events("dispatch")) == {0: 30}
    assert done.counted == {}


def test_code_loaded_at_a_reused_address_has_its_own_name():
    done = run("hsa-client reload")

    assert len({entry["address"] for entry in done.printed}) < len(
        {(entry["address"], entry["kernel"]) for entry in done.printed}
    ), "no address was reused"
    assert [launch.name for launch in done.launches()] == ["sim_busy_gemm", "sim_busy_conv"] * 4


@pytest.mark.parametrize("client", ["hsa-client", "hip-client"])
@pytest.mark.parametrize(
    ("settings", "ids"),
    [
        ({"ROCR_VISIBLE_DEVICES": "2,1"}, [rig.GPU_UUIDS[2], rig.GPU_UUIDS[1]]),
        (
            {"ROCR_VISIBLE_DEVICES": "2,0", "SIMKFD_UUIDS": "0"},
            ["PCI-0000:12:00.0", "PCI-0000:10:00.0"],
        ),
    ],
    ids=["uuid", "pci"],
)
def test_work_goes_to_the_physical_gpu_whatever_its_index(client, settings, ids):
    done = run(f"{client} two-gpus", SIMKFD_GPUS="3", **settings)

    gpus = {device.id: device for device in done.result.batch.devices}
    assert done.log.events("dispatch", kernel="sim_busy_gemm", gpu=2)
    assert counted(gpus[ids[0]]).keys() & {"sim_busy_gemm", "sim_busy_softmax"} == {"sim_busy_gemm"}
    assert counted(gpus[ids[1]])["sim_busy_softmax"] == 1
    assert gpus[ids[0]].model == "Simulated AMD GPU"


def test_gputap_run_summarises_a_hip_program(tmp_path):
    rig.require()
    summary = tmp_path / "summary.json"
    program = rig.command("hip-client", "graph", 10, 100)

    process = subprocess.run(
        [*GPUTAP, "run", "--level", "full", "--summary", summary, "--", *program],
        capture_output=True,
        text=True,
    )

    assert process.returncode == 0, process.stderr
    assert "sim_busy_softmax" in process.stderr
    totals = json.loads(summary.read_text())
    assert (totals["kernels"], totals["lost"]) == (1000, 0)
