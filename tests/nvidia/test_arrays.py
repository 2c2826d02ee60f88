import struct

import pytest

from tests.nvidia.client import Cuda

HALF, FLOAT, SNORM_16_X2, COMPRESSED = 0x10, 0x20, 0xCA, 0x91
LAYERED, SPARSE = 0x01, 0x40


def moved(gpu):
    return {direction: (work.launches, work.bytes) for direction, work in gpu.copies.items()}


@pytest.mark.parametrize(
    ("kind", "shape", "levels", "size"),
    [
        ("Array", (10, 0, FLOAT, 2), 0, 80),
        ("Array3D", (10, 20, 3, HALF, 4, 0), 0, 4800),
        ("Array3D", (10, 0, 0, SNORM_16_X2, 2, 0), 0, 40),
        ("MipmappedArray", (8, 4, 2, FLOAT, 1, 0), 2, 4 * (64 + 8)),
        ("MipmappedArray", (8, 2, 5, FLOAT, 1, LAYERED), 99, 4 * 5 * (16 + 4 + 2 + 1)),
        ("Array3D", (64, 64, 0, FLOAT, 1, SPARSE), 0, None),
        ("Array3D", (64, 64, 0, COMPRESSED, 4, 0), 0, None),
    ],
)
def test_an_array_is_an_allocation_if_its_size_is_known(rig, kind, shape, levels, size):
    def scenario(cuda, kind, shape, levels):
        cuda.use()
        cuda.get("cuMemAlloc", 1)
        described = struct.pack("2Q2I" if kind == "Array" else "3Q3I", *shape)
        array = cuda.get(f"cu{kind}Create", described, levels)
        cuda.call(f"cu{kind.removesuffix('3D')}Destroy", array)
        assert cuda.attempt("cuArray3DCreate", 0, 0) == 1

    memory = rig.run(scenario, kind, shape, levels).gpu.memory["device"]
    assert (memory.peak_bytes, memory.live_bytes) == (1 + (size or 0), 1)
    assert (memory.allocations, memory.frees) == ((2, 1) if size else (1, 0))


def test_copies_to_and_from_arrays_are_counted(rig):
    def scenario(cuda):
        cuda.use()
        array = cuda.get("cuArrayCreate", struct.pack("2Q2I", 1000, 0, 1, 1))
        device, pinned = cuda.get("cuMemAlloc", 1000), cuda.get("cuMemHostAlloc", 1000, 0)
        for form in ("", "Async"):
            cuda.call("cuMemcpyHtoA" + form, array, 7, pinned, 1, 0)
            cuda.call("cuMemcpyAtoH" + form, pinned, array, 7, 10, 0)
        cuda.call("cuMemcpyDtoA", array, 7, device, 100)
        cuda.call("cuMemcpyAtoD", device, array, 7, 200)
        cuda.call("cuMemcpyAtoA", array, 7, array, 500, 400)
        cuda.wait()

    assert moved(rig.run(scenario).gpu) == {
        "host_to_device": (2, 2),
        "device_to_host": (2, 20),
        "device_to_device": (3, 700),
    }


@pytest.mark.parametrize(("array_format", "element"), [(FLOAT, 8), (COMPRESSED, 0)])
@pytest.mark.parametrize("way", ["CUDA 12", "CUDA 13", "singly"])
def test_batched_3d_copies_are_measured_in_their_arrays_elements(rig, way, array_format, element):
    def scenario(cuda, way, array_format):
        cuda.use()
        array = 2, cuda.get("cuArrayCreate", struct.pack("2Q2I", 64, 64, array_format, 2))
        device, pinned = (1, cuda.get("cuMemAlloc", 99)), (1, cuda.get("cuMemHostAlloc", 99, 0))
        ends = (pinned, array), (array, device), (device, pinned)
        boxes = [struct.pack("iQ24xiQ24x3Q8x", *source, *to, 5, 3, 2) for source, to in ends]
        if way == "singly":
            for box in boxes:
                cuda.call("cuMemcpy3DWithAttributesAsync", box, 0, 0)
        else:
            driver = Cuda(version=12080) if way == "CUDA 12" else cuda
            assert driver.attempt("cuMemcpy3DBatchAsync", 3, 0, 0, 0, 0) == 1
            driver.call("cuMemcpy3DBatchAsync", 3, b"".join(boxes), 0, 0, 0)

    gpu = rig.run(scenario, way, array_format).gpu
    assert moved(gpu) == {
        "host_to_device": (1, 30 * element),
        "device_to_device": (1, 30 * element),
        "device_to_host": (1, 30),
    }
    assert gpu.bytes_inexact == (not element)
