"""The real worker and nvidia-ml-py, over a stub of NVML."""

import ctypes.util
from pathlib import Path

import pytest
import trio

from telemetry.collector.gauges import watch, worker_process
from tests.export.batches import until
from tests.gauges.drivers import COUNTERS, GIB, H100, H100_ID, watching

FROM_GPM = {"SM activity", "SM occupancy", "tensor activity", "memory bandwidth"}
LOST = "error 15"


async def test_every_gauge_arrives_in_its_unit(nvml, said, tmp_path):
    async with watching(tmp_path) as poll:
        gpu = (await poll())[H100_ID]
    assert (gpu.vendor, gpu.model, gpu.temperatures) == ("NVIDIA", "NVIDIA H100", {"die": 61})
    assert gpu.values == {
        "memory usage": 20 * GIB,
        "memory limit": 80 * GIB,
        "memory activity": 0.4,
        "utilization": 0.91,
        "SM activity": 0.75,
        "SM occupancy": 0.25,
        "tensor activity": 0.5,
        "memory bandwidth": 0.12,
        "power": 412.5,
        "energy": 0,
        "processes": 2,
    }
    assert said() == []


@pytest.mark.parametrize(
    ("joules", "totals"),
    [
        pytest.param([20, 50, 60], [None, 530, 540], id="reload"),
        pytest.param([9_000_499, 9_000_600], [None, 600], id="small fall"),
        pytest.param([0, 0, 9_000_600], [None, None, 600], id="zeros"),
        pytest.param([10**15, 9_000_600], [None, 600], id="spike"),
    ],
)
async def test_energy_counts_from_the_first_poll_and_only_what_can_be_true(
    nvml, tmp_path, joules, totals
):
    async with watching(tmp_path) as poll:
        seen = []
        for count in (9_000_000, 9_000_500, *joules):
            nvml.set(0, millijoules=1000 * count)
            seen.append((await poll())[H100_ID].values.get("energy"))
    assert seen == [0, 500, *totals]


async def test_what_older_gpus_lack_is_absent_and_said_once(nvml, said, tmp_path):
    older = H100 | {"name": "Tesla P4", "gpm": 0, "millijoules": None, "reserved": None}
    nvml.set(-1, count=2)
    nvml.set(0, **older)
    nvml.set(1, **older | {"uuid": "GPU-twin"})
    async with watching(tmp_path) as poll:
        await poll()
        values = (await poll())["GPU-twin"].values
    assert not values.keys() & {"energy", *FROM_GPM}
    assert (values["utilization"], values["memory usage"]) == (0.97, 20 * GIB)
    assert said() == ["INFO Tesla P4 has no gauge of energy, hardware counters"]


async def test_a_counter_that_fails_or_is_no_percentage_is_absent(nvml, said, tmp_path):
    nvml.set(0, metric2="nan", metric3=4000, metric5=None, metric10=100.4)
    async with watching(tmp_path) as poll:
        values = (await poll())[H100_ID].values
    assert {name: values[name] for name in FROM_GPM & values.keys()} == {"memory bandwidth": 1}
    assert said() == [
        f"WARNING cannot read SM activity, SM occupancy of {H100_ID}: NVML gives no percentage",
        "INFO NVIDIA H100 has no gauge of tensor activity",
    ]


async def test_a_lost_gpu_is_said_once_and_costs_the_others_nothing(nvml, said, tmp_path):
    nvml.set(-1, count=2)
    nvml.set(1, **H100 | {"uuid": "GPU-second"})
    async with watching(tmp_path) as poll:
        before = await poll()
        nvml.set(0, uuid=LOST)
        assert await poll() == await poll() == {"GPU-second": before["GPU-second"]}
        assert len(nvml.pids("alloc")) - len(nvml.pids("free")) == 1
        nvml.set(0, uuid=H100_ID)
        assert await poll() == before
    assert said() == ["WARNING cannot read anything of NVIDIA GPU 0: GPU is lost"]


async def test_counters_come_back_after_a_failed_sample(nvml, tmp_path):
    async with watching(tmp_path) as poll:
        before = await poll()
        nvml.set(0, sample="error 999")
        assert not (await poll())[H100_ID].values.keys() & FROM_GPM
        assert len(nvml.pids("alloc")) == len(nvml.pids("free"))
        nvml.set(0, sample=0)
        assert await poll() == before


async def test_each_mig_partition_has_its_own_gauges(nvml, tmp_path):
    nvml.set(0, mig=1, busy=None, sample=None, processes="error 4")
    for number, sm in ((100, 10), (103, 60)):
        own = {"uuid": f"MIG-{number}", "name": "MIG 1g.10gb", "processes": 1, "metric2": sm}
        nvml.set(number, **COUNTERS | own, total=10 * GIB, used=number, reserved=0)
    async with watching(tmp_path) as poll:
        gpus = await poll()
        nvml.set(100, uuid=None)
        assert list(await poll()) == [H100_ID, "MIG-103"]
    whole, first, second = gpus.values()
    assert whole.values.keys() == {"memory usage", "memory limit", "power", "energy"}
    assert [(gpu.id, gpu.parent) for gpu in (first, second)] == [
        ("MIG-100", H100_ID),
        ("MIG-103", H100_ID),
    ]
    assert (first.values["SM activity"], second.values["SM activity"]) == (0.1, 0.6)
    assert (second.values["memory usage"], second.values["utilization"]) == (103, 0.91)
    assert "power" not in second.values


async def test_the_driver_is_held_open_only_while_a_gpu_is_in_use(nvml, tmp_path):
    def starts_and_stops():
        return len(nvml.pids("start")), len(nvml.pids("stop"))

    async with watching(tmp_path) as poll:
        await poll()
        await poll()
        assert starts_and_stops() == (1, 0)
        nvml.set(0, processes=0, busy=0)
        await poll()
        assert (await poll())[H100_ID].values.keys() >= FROM_GPM
        assert starts_and_stops() == (2, 2)
    assert len(nvml.pids("alloc")) == len(nvml.pids("free"))


@pytest.mark.parametrize(
    ("device", "field", "fault", "complaint"),
    [
        (0, "degrees", "crash", "the reader crashed; check the GPUs and their driver"),
        (0, "degrees", "hang", "the driver gave no answer in 3 s; check the GPUs"),
        (-1, "init", "error 18", "NVML says 'RM has detected an NVML/RM version mismatch.'; see"),
    ],
)
async def test_a_failing_driver_is_said_once_and_tried_again(
    nvml, said, tmp_path, monkeypatch, device, field, fault, complaint
):
    monkeypatch.setattr(watch, "FIRST_RETRY_S", 0.01)
    if fault == "hang":
        monkeypatch.setattr(worker_process, "DEADLINE_S", 3)
    nvml.set(device, **{field: fault})
    async with watching(tmp_path) as poll:
        await until(lambda: len(nvml.pids("load")) >= 3)
        nvml.set(device, **{field: 0})
        assert H100_ID in await poll()
        assert [pid for pid in nvml.pids("load")[:-1] if is_there(pid)] == []
    (line,) = said()
    assert line.startswith(f"WARNING no NVIDIA device gauges: {complaint}")


async def test_one_reader_answers_both_questions_and_outlives_neither_asker(nvml, tmp_path):
    nvml.set(0, at_work=1, processes=0, busy=0)  # So the gauges shut NVML down after each poll.
    worker = worker_process.Worker(tmp_path)
    async with worker:
        async with worker:
            for question in ("at-work", "NVIDIA", "at-work"):
                (gpu,) = (await worker.ask(question)).gpus
            assert gpu.values == {"processes": 1}
        (first,) = nvml.pids("load")
        assert not is_there(first)
        assert (await worker.ask("NVIDIA")).gpus
    assert not any(map(is_there, nvml.pids("load")))


def is_there(pid):
    return Path(f"/proc/{pid}").exists()


async def test_a_library_without_a_driver_draws_no_word(nvml, said, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "FIRST_RETRY_S", 0.01)
    nvml.set(-1, init="error 9")
    async with watching(tmp_path):
        await until(lambda: len(nvml.pids("load")) >= 2)
    assert said() == []


@pytest.mark.skipif(bool(ctypes.util.find_library("nvidia-ml")), reason="NVML is installed")
async def test_a_missing_library_is_a_failure_only_beside_a_driver(tmp_path):
    async def failure():
        async with worker_process.Worker(tmp_path) as worker:
            return (await worker.ask("NVIDIA")).failure

    assert await failure() == ""
    await trio.Path(tmp_path, "module/nvidia").mkdir(parents=True)
    assert "NVIDIA_DRIVER_CAPABILITIES" in await failure()
