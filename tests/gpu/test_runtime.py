"""A program built by nvcc, with and without per-thread default streams."""

import subprocess

import pytest

from telemetry.events import Launch
from tests.nvidia.client import MS, US
from tests.nvidia.rig import launches
from tests.support.tracing import trace


@pytest.fixture(scope="module", params=["legacy", "per-thread"])
def tour(request, build):
    flags = [f"--default-stream={request.param}", "-lcuda"]
    # The kernel named "linked" is launched straight through libcuda, which is bound either way.
    flags += ["-Xlinker", "-znow" if request.param == "legacy" else "-zlazy"]
    result = trace([build("tour", *flags)], "full", {"GPUTAP_CUPTI": "false"})
    assert (result.returncode, result.stderr) == (0, "")
    return result


def test_the_device_is_named_as_nvidia_smi_names_it(tour):
    assert f"{tour.gpu.model} (UUID: {tour.gpu.id})" in subprocess.getoutput("nvidia-smi -L")


def test_launches_are_counted_across_a_device_reset(tour):
    expected = {"often": 400, "linked": 2, "together": 2, "once": 2, "in_graph": 2000, "at_exit": 1}
    assert launches(tour.gpu.kernels) == expected
    assert list(launches(tour.gpu.graphs).values()) == [200]
    assert tour.batch.lost["unfinished"] == 1


@pytest.mark.alone
def test_times_are_those_that_the_kernels_spin_for(tour):
    assert tour.gpu.kernels["often"].time_ns == pytest.approx(400 * 100 * US, rel=0.05)
    (graph,) = tour.gpu.graphs.values()
    assert graph.time_ns == pytest.approx(200 * MS, rel=0.05)
    events = [event for event in tour.events if isinstance(event, Launch) and event.name == "once"]
    for event, line in zip(events, tour.stdout.splitlines(), strict=True):
        before, after = (tour.unix_ns(int(word)) for word in line.split())
        assert event.end_ns - event.begin_ns == pytest.approx(50 * MS, rel=0.001)
        assert before - 200 * US < event.begin_ns < event.end_ns < after + 200 * US


def test_memory_and_copies_are_counted(tour):
    device, managed = tour.gpu.memory["device"], tour.gpu.memory["managed"]
    assert (device.peak_bytes, device.live_bytes) == ((1 << 20) + 8192, 0)
    assert device.failures == {"out_of_memory": 2}
    assert (managed.peak_bytes, managed.live_bytes) == (4096, 0)
    assert {direction: work.bytes for direction, work in tour.gpu.copies.items()} == {
        "host_to_device": 2 << 20,
        "device_to_device": 2 * 8192,
        "device_to_host": 2 * (4096 + 320),
    }
