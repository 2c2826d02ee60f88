"""AMD's gauges, from a tree that is laid out as sysfs is."""

import os
import subprocess

import pytest

from telemetry.collector.gauges.amd import poll_amd
from telemetry.collector.gauges.poll import Gap, Poll
from tests.gauges.drivers import GIB, H100_ID, MI300, MI300_ID, add_amd_gpu, watching
from tests.rocm_sim import rig


async def test_every_gauge_arrives_in_its_unit(said, tmp_path):
    device = add_amd_gpu(tmp_path, 1, MI300)
    async with watching(tmp_path) as poll:
        while not (gpu := (await poll()).get(MI300_ID)):
            pass
    assert (gpu.vendor, gpu.model) == ("AMD", "AMD Instinct MI300X")
    assert gpu.temperatures == {"junction": 72, "mem": 55.5}
    assert gpu.values == {
        "utilization": 0.88,
        "memory activity": 0.3,
        "memory usage": 48 * GIB,
        "memory limit": 192 * GIB,
        "power": 640,
    }
    assert said() == []
    (device / "hwmon/hwmon3/power1_average").write_text("600000000\n")
    assert poll_amd(tmp_path).gpus[0].values["power"] == 600


async def test_a_stuck_driver_does_not_hold_up_the_other_vendors(nvml, tmp_path):
    busy = add_amd_gpu(tmp_path, 1, MI300) / "gpu_busy_percent"
    busy.unlink()
    os.mkfifo(busy)
    async with watching(tmp_path) as poll:
        assert [*await poll(), *await poll()] == [H100_ID] * 2


@pytest.mark.parametrize("uuids", ["1", "0"])
def test_the_id_is_the_hooks_on_the_real_runtime(gputap, tmp_path_factory, uuids):
    rig.require()
    sysfs = tmp_path_factory.mktemp("sysfs")
    add_amd_gpu(sysfs, 2, MI300)
    topology = sysfs / "class/kfd/kfd/topology"
    subprocess.run([rig.HERE / "topology.sh", topology, "2", "4096", uuids], check=True)
    second = {"SIMKFD_GPUS": "2", "ROCR_VISIBLE_DEVICES": "1", "SIMKFD_UUIDS": uuids}
    gputap.run(rig.command("hip-client", "kernels"), env=second)

    (traced,) = gputap.summary()["gpus"]
    assert [gpu.id for gpu in poll_amd(sysfs).gpus] == [traced["id"]]


def test_a_gpu_with_no_uuid_is_named_by_its_address(tmp_path):
    add_amd_gpu(tmp_path, 1, MI300, unique_id=0, domain=0x12, location_id=0xC3 << 8 | 2 << 3 | 1)
    assert [gpu.id for gpu in poll_amd(tmp_path).gpus] == ["PCI-0012:c3:02.1"]


@pytest.mark.parametrize(
    ("uuids", "card"), [((7, 7), f"GPU-{7:016x}"), ((7, 8), "PCI-0000:01:00.0")]
)
def test_a_partitioned_card_is_reported_once_and_never_as_one_partition(tmp_path, uuids, card):
    add_amd_gpu(tmp_path, 1, MI300 | {"current_compute_partition": "DPX"}, unique_id=uuids[0])
    add_amd_gpu(tmp_path, 2, {"modalias": "amdgpu_xcp"}, unique_id=uuids[1], location_id=0x101)
    assert [gpu.id for gpu in poll_amd(tmp_path).gpus] == [card]


def test_what_is_missing_or_implausible_is_a_gap_and_no_zero(tmp_path):
    files = {"mem_info_vram_total": GIB, "mem_info_vram_used": "", "gpu_busy_percent": 65535}
    add_amd_gpu(tmp_path, 1, files)
    poll = poll_amd(tmp_path)
    assert [(gpu.values, gpu.temperatures) for gpu in poll.gpus] == [({"memory limit": GIB}, {})]
    assert poll.gaps == [
        Gap(MI300_ID, "memory usage", "the driver gives no plausible number"),
        Gap(MI300_ID, "utilization", "the driver gives no plausible number"),
        *(Gap(MI300_ID, what) for what in ("memory activity", "power", "edge temperature")),
    ]


def test_a_sleeping_gpu_is_not_woken(tmp_path):
    add_amd_gpu(tmp_path, 1, MI300 | {"power/runtime_status": "suspended"})
    (gpu,) = poll_amd(tmp_path).gpus
    assert (gpu.values.keys(), gpu.temperatures) == ({"memory usage", "memory limit"}, {})


def test_only_a_gpu_whose_files_are_hidden_is_a_failure(tmp_path):
    assert poll_amd(tmp_path) == Poll()
    add_amd_gpu(tmp_path, 1, {})
    assert "mount all of sysfs" in poll_amd(tmp_path).failure
