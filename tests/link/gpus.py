"""A GPU for the test programs, by ctypes. A launch's blocks tell which request made it."""

import ctypes
import os
from ctypes import byref, c_uint64, c_void_p

# A kernel that does nothing.
PTX = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry sim_busy(.param .u64 unused) { ret; }
"""


def _check(result):
    assert result == 0, f"the GPU's library gave {result}"


class _Gpu:
    def _get(self, function, *arguments):
        answer = c_void_p()
        _check(function(byref(answer), *arguments))
        return answer

    def _launch(self, function, blocks, stream):
        duration_ns = c_uint64(20_000)
        arguments = (c_void_p * 1)(ctypes.addressof(duration_ns))
        _check(function(self._kernel, blocks, 1, 1, 64, 1, 1, 0, stream, arguments, None))


class Cuda(_Gpu):
    def __init__(self, image=PTX):
        library = ctypes.CDLL("libcuda.so.1")
        self._driver = library
        _check(library.cuInit(0))
        self._context = self._get(library.cuDevicePrimaryCtxRetain, 0)
        self._enter()
        module = self._get(library.cuModuleLoadData, image)
        self._kernel = self._get(library.cuModuleGetFunction, module, b"sim_busy")

    def _enter(self):
        current = self._get(self._driver.cuCtxGetCurrent)
        if not current:
            _check(self._driver.cuCtxPushCurrent_v2(self._context))

    def stream(self):
        self._enter()
        return self._get(self._driver.cuStreamCreate, 1)

    def launch(self, blocks, stream):
        self._enter()
        self._launch(self._driver.cuLaunchKernel, blocks, stream)

    def wait(self, stream):
        _check(self._driver.cuStreamSynchronize(stream))


class Hip(_Gpu):
    def __init__(self):
        self._hip = hip = ctypes.CDLL(f"{os.environ['ROCM_SIM_PREFIX']}/lib/libamdhip64.so")
        path = f"{os.environ['ROCM_SIM_BUILD']}/kernels.hsaco".encode()
        self._kernel = self._get(
            hip.hipModuleGetFunction, self._get(hip.hipModuleLoad, path), b"sim_busy"
        )

    def stream(self):
        return self._get(self._hip.hipStreamCreateWithFlags, 1)

    def launch(self, blocks, stream):
        self._launch(self._hip.hipModuleLaunchKernel, blocks, stream)

    def wait(self, stream):
        _check(self._hip.hipStreamSynchronize(stream))


GPUS = {"cuda": Cuda, "stub": lambda: Cuda(b"100"), "hip": Hip}
