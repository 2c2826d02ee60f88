"""Devices, contexts, streams and waits."""

import ctypes
import os
import struct
import subprocess
import threading
import time

import pytest

from telemetry.collector.directory import segment_paths
from telemetry.collector.segment_file import SegmentFile
from telemetry.events import Launch
from tests.nvidia.client import MS, Cuda
from tests.nvidia.rig import launches
from tests.support.tracing import Tracer

FIRST = "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf"
THIRD = "GPU-c0c1c2c3-c4c5-c6c7-c8c9-cacbcccdcecf"


@pytest.mark.parametrize(
    ("visible", "expected"), [("0,2", {FIRST: 1, THIRD: 2}), ("2,0", {FIRST: 2, THIRD: 1})]
)
def test_work_goes_to_the_physical_device_however_devices_are_numbered(rig, visible, expected):
    def scenario(cuda):
        kernel = cuda.library_kernel("everywhere")
        for ordinal in (0, 1):
            cuda.use(ordinal)
            cuda.launch(kernel, ordinal + 1)

    devices = rig.run(scenario, env={"CUDA_VISIBLE_DEVICES": visible}).batch.devices
    assert {gpu.id: gpu.kernels["everywhere"].launches for gpu in devices} == expected


@pytest.mark.parametrize("partition", [1, 2])
def test_a_mig_partition_is_a_device_of_its_own(rig, partition):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("k"))

    gpu = rig.run(scenario, env={"STUB_MIG": str(partition)}).gpu
    assert gpu.id == f"MIG-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae0{partition}"


def test_a_thread_that_changes_context_changes_default_stream(rig):
    def scenario(cuda):
        kernel = cuda.library_kernel("k")
        contexts = [cuda.use(0), cuda.get("cuCtxCreate", 0, 0), cuda.use(1)]
        for context in contexts * 20:
            cuda.call("cuCtxPushCurrent", context)
            cuda.launch(kernel)
            cuda.wait()
            cuda.get("cuCtxPopCurrent")

    devices = rig.run(scenario).batch.devices
    seen = [(gpu.queues_created, gpu.kernels["k"].launches) for gpu in devices]
    assert seen == [(2, 40), (1, 20)]
    assert all(gpu.kernels["k"].timed > 15 for gpu in devices)


def test_streams_are_queues_and_a_default_stream_is_one_once_used(rig):
    def scenario(cuda):
        cuda.use()
        streams = [cuda.stream() for _ in range(3)]
        cuda.call("cuStreamDestroy", streams[0])
        kernel = cuda.kernel("k")
        for stream in (0, 1, streams[1]):  # 1 is another name for the default stream.
            cuda.launch(kernel, 5, stream=stream)
        cuda.wait()

    result = rig.run(scenario)
    assert (result.gpu.queues_created, result.gpu.queues_active) == (4, 3)
    assert len({event.queue for event in result.events if isinstance(event, Launch)}) == 2


def test_a_per_thread_default_stream_ends_with_its_thread(rig):
    def scenario(_):
        cuda = Cuda(per_thread=True)
        cuda.use()
        kernel = cuda.kernel("k")
        cuda.launch(kernel)
        cuda.in_threads(lambda: cuda.launch(kernel, 2), 3)
        time.sleep(0.1)  # A joined Python thread may not have quite ended.

    gpu = rig.run(scenario).gpu
    assert (gpu.queues_created, gpu.queues_active) == (4, 1)
    assert launches(gpu.kernels) == {"k": 7}


@pytest.mark.parametrize("way", ["stream", "event", "context", "copy", "upload", "read"])
def test_a_blocking_wait_is_timed(rig, way):
    def scenario(cuda, way):
        cuda.use()
        event, memory = cuda.get("cuEventCreate", 0), cuda.get("cuMemAlloc", 4)
        call = {
            "stream": ("cuStreamSynchronize", 0),
            "event": ("cuEventSynchronize", event),
            "context": ("cuCtxSynchronize", 0),
            "copy": ("cuMemcpyDtoHAsync", ctypes.create_string_buffer(4), memory, 4, 0),
            "upload": ("cuMemcpyHtoD", memory, b"data", 4),
            "read": ("cuMemcpy", cuda.get("cuMemHostAlloc", 4, 0), memory, 4),
        }[way]
        cuda.launch(cuda.kernel("slow", 100 * MS))
        cuda.call("cuEventRecord", event, 0)
        before = time.monotonic_ns()
        cuda.call(*call)
        return time.monotonic_ns() - before

    result = rig.run(scenario, way)
    assert 20 * MS < result.gpu.wait_ns <= result.answer


@pytest.mark.parametrize(("way", "unfinished"), [("none", 8), ("stream", 3), ("context", 0)])
def test_a_wait_shows_which_launches_have_finished(rig, way, unfinished):
    def scenario(cuda, way):
        cuda.use()
        kernel, ended, _idle = cuda.kernel("k"), cuda.stream(), cuda.stream()
        cuda.launch(kernel, 3)
        cuda.launch(kernel, stream=ended)
        cuda.call("cuStreamDestroy", ended)
        stream = cuda.stream()
        cuda.launch(kernel, 5, stream=stream)
        if way == "stream":
            cuda.call("cuStreamSynchronize", stream)
        elif way == "context":
            cuda.wait()

    # With no timed launches, only the wait can tell.
    env = rig.env | {"STUB_NO_MEMORY_OPERATIONS": "1"}
    with Tracer(draining=False) as tracer:
        child = tracer.start(rig.command(scenario, way), env=env, stderr=subprocess.DEVNULL)
        assert child.wait() == 0
        (path,) = segment_paths(tracer.directory)
        segment = SegmentFile(path, "all")
        devices = segment.reader.read().devices
        segment.close()
    assert sum(device.unfinished for device in devices) == unfinished


@pytest.mark.parametrize("way", ["destroy", "reset", "last release"])
def test_the_end_of_a_context_frees_its_memory_and_streams_and_spares_the_next(rig, way):
    def scenario(cuda, way):
        cuda.call("cuInit", 0)
        quick, endless = cuda.kernel("quick"), cuda.kernel("endless", 3_600_000 * MS)
        for _ in range(2):
            context = cuda.get("cuCtxCreate", 0, 0) if way == "destroy" else cuda.use()
            cuda.get("cuMemAlloc", 1000)
            cuda.get("cuMemAllocAsync", 5, 0)
            cuda.launch(quick, 10)
            cuda.wait()
            cuda.launch(endless, stream=cuda.stream())
            if way == "destroy":
                cuda.call("cuCtxDestroy", context)
            else:
                cuda.call("cuDevicePrimaryCtx" + ("Reset" if way == "reset" else "Release"), 0)
            time.sleep(0.03)

    result = rig.run(scenario, way)
    memory = result.gpu.memory["device"]
    assert (memory.live_bytes, memory.peak_bytes) == (10, 1010)
    assert (result.gpu.queues_created, result.gpu.queues_active) == (4, 0)
    assert launches(result.gpu.kernels) == {"quick": 20, "endless": 2}
    assert result.gpu.kernels["quick"].timed > 10
    assert result.gpu.kernels["quick"].timed + sum(result.batch.lost.values()) == 22


def test_a_release_that_is_not_the_last_frees_nothing(rig):
    def scenario(cuda):
        cuda.use()
        cuda.use()
        cuda.get("cuMemAlloc", 1000)
        cuda.call("cuDevicePrimaryCtxRelease", 0)

    assert rig.run(scenario).gpu.memory["device"].live_bytes == 1000


def test_a_retain_during_the_last_release_starts_a_new_life(rig):
    def scenario(cuda):
        def live():
            cuda.use()
            cuda.get("cuMemAlloc", 1000)
            cuda.launch(kernel, 3)
            cuda.wait()

        kernel = cuda.kernel("k")
        live()
        second = threading.Timer(0.05, live)
        second.start()
        cuda.call("cuDevicePrimaryCtxRelease", 0)
        second.join()

    gpu = rig.run(scenario, env={"STUB_LAST_RELEASE_MS": "200"}).gpu
    assert launches(gpu.kernels) == {"k": 6}
    assert gpu.memory["device"].live_bytes == 1000


@pytest.mark.parametrize(("detaches", "live"), [(1, 1000), (2, 0)])
def test_only_the_last_detach_ends_a_context(rig, detaches, live):
    def scenario(cuda, detaches):
        cuda.call("cuInit", 0)
        context = cuda.get("cuCtxCreate", 0, 0)
        cuda.get("cuCtxAttach", 0)
        cuda.get("cuMemAlloc", 1000)
        for _ in range(detaches):
            cuda.call("cuCtxDetach", context)

    assert rig.run(scenario, detaches).gpu.memory["device"].live_bytes == live


@pytest.mark.parametrize(("released", "live"), [(False, 1000), (True, 0)])
def test_a_green_context_can_take_the_primary_one_with_it(rig, released, live):
    def scenario(cuda, released):
        cuda.use()
        green = cuda.get("cuGreenCtxCreate", 0, 0, 1)
        cuda.get("cuMemAlloc", 1000)
        cuda.launch(cuda.kernel("endless", 3_600_000 * MS))
        if released:
            cuda.call("cuDevicePrimaryCtxRelease", 0)
        cuda.call("cuGreenCtxDestroy", green)

    assert rig.run(scenario, released).gpu.memory["device"].live_bytes == live


@pytest.mark.parametrize(("released", "live"), [(False, 1000), (True, 0)])
def test_memory_outlives_the_green_context_that_asked_for_it(rig, released, live):
    def scenario(cuda, released):
        cuda.use()
        green = cuda.get("cuGreenCtxCreate", 0, 0, 1)
        cuda.call("cuCtxPushCurrent", cuda.get("cuCtxFromGreenCtx", green))
        cuda.get("cuMemAlloc", 1000)
        cuda.call("cuGreenCtxDestroy", green)
        if released:
            cuda.call("cuDevicePrimaryCtxRelease", 0)

    assert rig.run(scenario, released).gpu.memory["device"].live_bytes == live


@pytest.mark.parametrize("call", ["cuMemUnmap", "cuMemRelease", "cuCtxDestroy"])
def test_a_call_that_waits_for_one_device_holds_up_no_thread_on_another(rig, call):
    def scenario(cuda, call):
        def create():
            return cuda.get("cuMemCreate", 4096, struct.pack("4i16x", 1, 0, 1, 0), 0)

        def peer():
            own = cuda.get("cuCtxCreate", 0, 1)
            create()
            cuda.wait()
            cuda.call("cuCtxDestroy", own)
            arrived.value = 1

        cuda.call("cuInit", 0)
        context, handle, arrived = cuda.get("cuCtxCreate", 0, 0), create(), ctypes.c_uint32()
        cuda.call("cuMemMap", 4096, 4096, 0, handle, 0)
        cuda.call("cuStreamWaitValue32", cuda.stream(), ctypes.addressof(arrived), 1, 0)
        deadline = threading.Timer(5, os._exit, (1,))
        deadline.start()
        threading.Timer(0.05, peer).start()
        arguments = {"cuMemUnmap": (4096, 4096), "cuMemRelease": (handle,)}.get(call, (context,))
        cuda.call(call, *arguments)
        deadline.cancel()
        return arrived.value

    assert rig.run(scenario, call, env={"STUB_DESTROY_WAITS": "1"}).answer == 1
