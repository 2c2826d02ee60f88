import ctypes
import json
import os
import struct
import subprocess

import pytest

from telemetry.events import Launch
from tests.nvidia.client import US, Cuda
from tests.nvidia.rig import HOOK, launches


@pytest.mark.parametrize("level", ["light", "full"])
def test_every_way_of_launching_is_counted_under_the_demangled_name(rig, level):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("_Z5saxpyifPf"), 500)
        cuda.launch(cuda.library_kernel("from_library"), 3)
        config = struct.pack("7I4xPPI4x", 1, 1, 1, 1, 1, 1, 0, cuda.stream(), 0, 0)
        cuda.call("cuLaunchKernelEx", config, cuda.kernel("extended"), 0, 0)
        cuda.call("cuLaunchCooperativeKernel", cuda.kernel("together"), 1, 1, 1, 1, 1, 1, 0, 0, 0)
        cuda.wait()

    counts = launches(rig.run(scenario, level=level).gpu.kernels)
    assert counts == {
        "saxpy(int, float, float*)": 500,
        "from_library": 3,
        "extended": 1,
        "together": 1,
    }


def test_launches_from_many_threads_are_counted_exactly(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("shared")
        cuda.in_threads(lambda: cuda.launch(kernel, 1000, stream=cuda.stream()), 4)
        cuda.wait()

    assert launches(rig.run(scenario, level="light").gpu.kernels) == {"shared": 4000}


def test_a_refused_launch_keeps_its_error_and_is_not_counted(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("picky")
        errors = [
            cuda.attempt("cuLaunchKernel", kernel, 1, 1, 1, 4096, 1, 1, 0, 0, 0, 0),
            cuda.attempt("cuLaunchKernel", 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0),
            cuda.attempt("cuLaunchKernelEx", 0, kernel, 0, 0),
        ]
        cuda.wait()
        return errors

    result = rig.run(scenario)
    assert result.answer == [1, 400, 1]
    assert sum(launches(result.gpu.kernels).values()) == 0
    assert result.batch.lost == {}


@pytest.mark.parametrize("unload", ["cuModuleUnload", "cuLibraryUnload"])
@pytest.mark.parametrize("times", [2, 100])  # The second is enough for the launch to be foreseen.
def test_a_handle_that_is_reused_after_an_unload_gets_the_new_name(rig, unload, times):
    def scenario(cuda, unload, times):
        cuda.use()
        load = cuda.kernel if unload == "cuModuleUnload" else cuda.library_kernel
        first = load("first")
        cuda.launch(first, times)
        cuda.call(unload, first)
        assert load("second") == first
        cuda.launch(first, 3)

    counted = launches(rig.run(scenario, unload, times, level="light").gpu.kernels)
    assert counted == {"first": times, "second": 3}


@pytest.mark.parametrize("way", ["dlsym", "default scope", "old look-up", "per-thread"])
def test_every_way_of_finding_the_driver_leads_through_the_hook(rig, way):
    def scenario(cuda, way):
        if way == "dlsym":
            cuda.functions["cuLaunchKernel"] = cuda.library.cuLaunchKernel
        elif way == "default scope":
            ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
            cuda.functions["cuLaunchKernel"] = ctypes.CDLL("", handle=0).cuLaunchKernel
        elif way == "old look-up":
            cuda.version = 11080
            address = ctypes.c_void_p()
            cuda.find("cuGetProcAddress")(b"cuLaunchKernel", ctypes.byref(address), 11080, 0)
            cuda.functions["cuLaunchKernel"] = ctypes.CFUNCTYPE(ctypes.c_int)(address.value)
        else:
            cuda.flags = 2
        cuda.use()
        cuda.launch(cuda.kernel("found"), 4)

    assert launches(rig.run(scenario, way).gpu.kernels) == {"found": 4}


def test_a_future_version_with_another_signature_passes_through(rig):
    def scenario(cuda):
        cuda.use()
        cuda.get("cuMemAlloc", 100)
        address = ctypes.c_uint64()
        Cuda(version=99000).call("cuMemAlloc", 5000, ctypes.byref(address))
        return address.value

    result = rig.run(scenario)
    assert result.answer
    assert result.gpu.memory["device"].peak_bytes == 100


def test_an_entry_point_that_is_not_wrapped_is_the_drivers_own(rig):
    def scenario(cuda):
        def file_of(function):
            found = (ctypes.c_char_p * 4)()
            ctypes.CDLL(None).dladdr(function, found)
            return os.path.basename(found[0]).decode()

        names = ("cuEventRecord", "cuLaunchKernel")
        return [[file_of(cuda.find(name)), file_of(cuda.library[name])] for name in names]

    result = subprocess.run(
        rig.command(scenario), env=rig.env | {"LD_PRELOAD": HOOK}, capture_output=True, check=True
    )
    assert json.loads(result.stdout) == [["libcuda.so.1"] * 2, [HOOK.name] * 2]


def test_the_oldest_ways_of_launching_are_counted_and_timed(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("old", 10 * US)
        cuda.call("cuLaunch", kernel)
        cuda.call("cuLaunchGrid", kernel, 2, 3)
        cuda.call("cuLaunchGridAsync", kernel, 4, 5, cuda.stream())
        cuda.wait()

    result = rig.run(scenario)
    assert launches(result.gpu.kernels) == {"old": 3}
    timed = [event for event in result.events if isinstance(event, Launch)]
    assert timed
    for event in timed:
        assert event.end_ns - event.begin_ns == pytest.approx(event.size * 10 * US, rel=0.01)


def test_a_launch_on_several_devices_counts_once_on_each(rig):
    def scenario(cuda):
        kernel, parts = cuda.kernel("together"), []
        for ordinal in (0, 2):
            cuda.use(ordinal)
            parts.append(struct.pack("Q7IQQ", kernel, *[1] * 7, cuda.stream(), 0))
        refused = parts[0] + struct.pack("Q7IQQ", kernel, *[1] * 7, 0, 0)
        for bad in (refused, 0):
            assert cuda.attempt("cuLaunchCooperativeKernelMultiDevice", bad, 2, 0) == 1
        cuda.call("cuLaunchCooperativeKernelMultiDevice", b"".join(parts), 2, 0)

    devices = rig.run(scenario).batch.devices
    assert {gpu.model: launches(gpu.kernels) for gpu in devices} == {
        "Stub GPU 0": {"together": 1},
        "Stub GPU 2": {"together": 1},
    }
