"""A scripted NVML, a sysfs like amdgpu's, and a way to watch them."""

import os
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from telemetry.collector.gauges.watch import watch_gauges
from telemetry.collector.gauges.worker_process import Worker
from tests.support.compiler import compile_c

GIB = 2**30
H100_ID = "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f"
COUNTERS = {"sample": 0, "metric1": 91, "metric2": 75, "metric3": 25, "metric5": 50, "metric10": 12}
H100 = {
    "uuid": H100_ID,
    "name": "NVIDIA H100",
    "processes": 2,
    "gpm": 1,
    **COUNTERS,
    "total": 80 * GIB,
    "reserved": GIB,
    "used": 20 * GIB,
    "busy": 97,
    "memory_busy": 40,
    "milliwatts": 412_500,
    "millijoules": 9_000_000,
    "degrees": 61,
}


class StubNvml:
    """One H100 at work, until `set` says otherwise. Processes started from now on load it."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        (folder / "dev").mkdir(parents=True)
        (folder / "dev/nvidia0").touch()
        (folder / "log").touch()
        source = Path(__file__).with_name("stub_nvml.c")
        compile_c(folder / "libnvidia-ml.so.1", "-O0", "-shared", "-fPIC", source)
        self.variables = {"LD_LIBRARY_PATH": str(folder), "STUB_NVML": str(folder)}
        for name, value in self.variables.items():
            monkeypatch.setenv(name, value)
        self.set(-1, init=0, count=1)
        self.set(0, **H100)

    def set(self, device, **fields):
        """A field of None is not supported."""
        for field, value in fields.items():
            path = self.folder / f"{device}.{field}"
            if value is None:
                path.unlink(missing_ok=True)
            else:
                (self.folder / "new").write_text(str(value))
                os.replace(self.folder / "new", path)

    def pids(self, event):
        """Who did it, for each time that it was done."""
        lines = (line.split() for line in (self.folder / "log").read_text().splitlines())
        return [int(pid) for what, pid in lines if what == event]


MI300_ID = "GPU-00c0ffee12345678"
MI300 = {
    "product_name": "AMD Instinct MI300X",
    "current_compute_partition": "SPX",
    "gpu_busy_percent": 88,
    "mem_busy_percent": 30,
    "power/runtime_status": "active",
    "mem_info_vram_total": 192 * GIB,
    "mem_info_vram_used": 48 * GIB,
    "hwmon/hwmon3/power1_input": 640_000_000,
    "hwmon/hwmon3/temp2_input": 72_000,
    "hwmon/hwmon3/temp2_label": "junction",
    "hwmon/hwmon3/temp3_input": 55_500,
    "hwmon/hwmon3/temp3_label": "mem",
}


def add_amd_gpu(sysfs, number, files, **properties):
    """Node 0 is a CPU, as in every topology. Returns the device's folder."""
    gpu = {"simd_count": 1216, "drm_render_minor": 127 + number, "domain": 0}
    gpu |= {"location_id": number << 8, "unique_id": int(MI300_ID[4:], 16), **properties}
    for node, own in ((0, {"simd_count": 0, "drm_render_minor": 0}), (number, gpu)):
        lines = "\n".join(f"{name} {value}" for name, value in own.items())
        _write(sysfs / f"class/kfd/kfd/topology/nodes/{node}/properties", lines)
    device = sysfs / f"class/drm/renderD{127 + number}/device"
    for name, value in files.items():
        _write(device / name, value)
    return device


def _write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{value}\n")


@asynccontextmanager
async def watching(sysfs):
    """Gives a function that lets one poll happen, and returns its GPUs by id."""
    send, receive = trio.open_memory_channel(0)
    resume = trio.Semaphore(0)
    polled = False

    async def publish(host):
        await send.send(host)
        await resume.acquire()

    async def poll():
        nonlocal polled
        if polled:
            resume.release()
        polled = True
        with trio.fail_after(60):
            return {gpu.id: gpu for gpu in (await receive.receive()).gpus}

    async with trio.open_nursery() as nursery:
        nursery.start_soon(watch_gauges, 0.01, publish, Worker(sysfs))
        yield poll
        nursery.cancel_scope.cancel()
