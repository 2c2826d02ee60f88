import ctypes
import struct

import pytest

from telemetry.events import MemoryCall


def host(result):
    (device,) = (device for device in result.batch.devices if not device.id)
    return device


def totals(memory):
    return memory.allocations, memory.frees, memory.peak_bytes, memory.live_bytes


def moved(device):
    return {direction: (work.launches, work.bytes) for direction, work in device.copies.items()}


def test_each_kind_of_memory_is_followed_from_allocation_to_free(rig):
    def scenario(cuda):
        cuda.use()
        pitch, own = ctypes.c_size_t(), ctypes.create_string_buffer(300)
        plain = cuda.get("cuMemAlloc", 1000)
        ordered = cuda.get("cuMemAllocAsync", 2000, 0)
        cuda.get("cuMemAllocPitch", ctypes.byref(pitch), 100, 10, 4)
        managed = cuda.get("cuMemAllocManaged", 70, 1)
        pinned = cuda.get("cuMemHostAlloc", 50, 0)
        cuda.call("cuMemHostRegister", own, 300, 0)
        cuda.call("cuMemFree", plain)
        cuda.call("cuMemFreeAsync", ordered, 0)
        cuda.call("cuMemFree", managed)
        cuda.call("cuMemFreeHost", pinned)
        cuda.call("cuMemHostUnregister", own)
        cuda.launch(cuda.kernel("brings_the_hooks_own_pinned_memory"))

    result = rig.run(scenario)
    assert totals(result.gpu.memory["device"]) == (3, 2, 8120, 5120)
    assert totals(result.gpu.memory["managed"]) == (1, 1, 70, 0)
    assert totals(host(result).memory["pinned"]) == (2, 2, 350, 0)


def test_failures_keep_their_error_and_are_counted_by_cause(rig):
    def scenario(cuda):
        cuda.use()
        address = ctypes.byref(ctypes.c_uint64())
        pinned = cuda.get("cuMemHostAlloc", 50, 0)
        return [
            cuda.attempt("cuMemAlloc", address, 1 << 40),
            cuda.attempt("cuMemAlloc", address, 0),
            cuda.attempt("cuMemFree", pinned),
        ]

    result = rig.run(scenario)
    assert result.answer == [2, 1, 1]
    assert result.gpu.memory["device"].failures == {"out_of_memory": 1, "_OTHER": 1}
    assert host(result).memory["pinned"].live_bytes == 50
    calls = [event for event in result.events if isinstance(event, MemoryCall)]
    assert [call.bytes for call in calls if call.error == "out_of_memory"] == [1 << 40]


@pytest.mark.parametrize(("unmap", "live"), [(False, 8192), (True, 0)])
def test_physical_memory_lives_until_it_is_both_released_and_unmapped(rig, unmap, live):
    def scenario(cuda, unmap):
        cuda.call("cuInit", 0)
        on_device_2 = struct.pack("4i16x", 1, 0, 1, 2)
        for address in (4096, 8192):
            handle = cuda.get("cuMemCreate", 4096, on_device_2, 0)
            cuda.call("cuMemMap", address, 4096, 0, handle, 0)
            cuda.call("cuMemRelease", handle)
        if unmap:
            cuda.call("cuMemUnmap", 4096, 8192)

    gpu = rig.run(scenario, unmap).gpu
    assert gpu.model == "Stub GPU 2"
    assert (gpu.memory["device"].peak_bytes, gpu.memory["device"].live_bytes) == (8192, live)


def test_physical_memory_in_a_part_of_a_device_is_that_devices(rig):
    def scenario(cuda):
        cuda.call("cuInit", 0)
        in_domain_1_of_device_2 = struct.pack("3i2B18x", 1, 0, 6, 2, 1)
        cuda.get("cuMemCreate", 4096, in_domain_1_of_device_2, 0)

    gpu = rig.run(scenario).gpu
    assert (gpu.model, gpu.memory["device"].live_bytes) == ("Stub GPU 2", 4096)


@pytest.mark.parametrize("form", ["", "Async"])
def test_copies_are_counted_by_direction_and_size(rig, form):
    def scenario(cuda, form):
        def copy(name, *arguments):
            cuda.call(name + form, *arguments, *([0] if form else []))

        far_context = cuda.use(1)
        far = cuda.get("cuMemAlloc", 1000)
        context = cuda.use(0)
        near, pinned = cuda.get("cuMemAlloc", 1000), cuda.get("cuMemHostAlloc", 1000, 0)
        pageable = ctypes.create_string_buffer(1000)
        copy("cuMemcpyHtoD", near, pageable, 1)
        copy("cuMemcpy", near, pinned, 2)
        copy("cuMemcpyDtoH", pinned, near, 10)
        copy("cuMemcpy", pageable, near, 20)
        copy("cuMemcpyDtoD", near, near + 500, 100)
        copy("cuMemcpyDtoD", far, near, 200)
        copy("cuMemcpyPeer", far, far_context, near, context, 300)
        copy("cuMemcpy", pageable, pinned, 7)
        copy("cuMemcpyDtoH", pageable, pinned, 60)
        copy("cuMemcpyHtoD", pinned, pageable, 500)
        ends = (0, 0, 1, pinned, 0, 0, 0), (0, 0, 2, 0, near, 0, 0)
        copy("cuMemcpy2D", struct.pack("16Q", *ends[0], *ends[1], 4, 10))
        ends = (*[0] * 4, 2, 0, near, *[0] * 4), (*[0] * 4, 1, pinned, *[0] * 5)
        copy("cuMemcpy3D", struct.pack("25Q", *ends[0], *ends[1], 4, 10, 10))
        assert cuda.attempt("cuMemcpyHtoD" + form, near, 0, 999, 0) == 1
        cuda.wait()

    result = rig.run(scenario, form)
    (gpu,) = (device for device in result.batch.devices if device.model == "Stub GPU 0")
    assert moved(gpu) == {
        "host_to_device": (3, 43),
        "device_to_host": (3, 430),
        "device_to_device": (1, 100),
        "peer_to_peer": (2, 500),
    }
    assert moved(host(result)) == {"host_to_host": (3, 567)}


def test_each_copy_of_a_batch_is_counted(rig):
    def scenario(cuda):
        cuda.use()
        device, pinned = cuda.get("cuMemAlloc", 100), cuda.get("cuMemHostAlloc", 100, 0)
        columns = (device, pinned, device), (pinned, device, pinned), (10, 20, 30)
        arrays = [struct.pack("3Q", *column) for column in columns]
        cuda.call("cuMemcpyBatchAsync", *arrays, 3, 0, 0, 0, cuda.stream())
        cuda.call("cuMemcpyWithAttributesAsync", device, pinned, 5, 0, 0)

    assert moved(rig.run(scenario).gpu) == {"host_to_device": (3, 45), "device_to_host": (1, 20)}


def test_only_copies_that_cannot_block_are_timed(rig):
    def scenario(cuda):
        cuda.use()
        device, pinned = cuda.get("cuMemAlloc", 9000), cuda.get("cuMemHostAlloc", 9000, 0)
        for _ in range(10):
            cuda.call("cuMemcpyHtoDAsync", device, pinned, 9000, 0)
            cuda.call("cuMemcpyDtoHAsync", ctypes.create_string_buffer(9000), device, 9000, 0)
            cuda.call("cuMemcpyDtoH", pinned, device, 9000)

    copies = rig.run(scenario).gpu.copies
    assert copies["host_to_device"].time_ns == pytest.approx(90_000, rel=0.001)
    assert (copies["device_to_host"].launches, copies["device_to_host"].time_ns) == (20, None)


def test_pageable_copies_take_no_estimate_from_pinned_ones(rig):
    def scenario(cuda):
        cuda.use()
        device, pinned = cuda.get("cuMemAlloc", 9000), cuda.get("cuMemHostAlloc", 9000, 0)
        for source in (pinned, ctypes.create_string_buffer(9000)):
            cuda.call("cuMemcpyHtoDAsync", device, source, 9000, 0)
        cuda.wait()

    uploads = rig.run(scenario).gpu.copies["host_to_device"]
    assert (uploads.launches, uploads.timed, uploads.estimated) == (2, 1, 0)


def test_a_refused_unmap_leaves_the_mapping_to_a_later_one(rig):
    def scenario(cuda):
        cuda.call("cuInit", 0)
        for address in (4096, 8192):
            handle = cuda.get("cuMemCreate", 4096, struct.pack("4i16x", 1, 0, 1, 0), 0)
            cuda.call("cuMemMap", address, 4096, 0, handle, 0)
            cuda.call("cuMemRelease", handle)
        assert cuda.attempt("cuMemUnmap", 4096, 8191) == 1
        cuda.call("cuMemUnmap", 8192, 4096)

    assert rig.run(scenario).gpu.memory["device"].live_bytes == 4096


def test_memory_from_a_pool_is_charged_to_where_the_pool_is(rig):
    def scenario(cuda):
        cuda.use(0)
        for pool, size in ((1, 10), (3, 200), (0, 3000)):
            cuda.get("cuMemAllocFromPoolAsync", size, pool, 0)

    result = rig.run(scenario)
    gpus = (device for device in result.batch.devices if device.id)
    live = {gpu.model: gpu.memory["device"].live_bytes for gpu in gpus}
    assert live == {"Stub GPU 0": 10, "Stub GPU 2": 200}
    assert host(result).memory["pinned"].live_bytes == 3000
