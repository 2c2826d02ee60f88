"""The child in which `doctor` tries the hooks and the drivers. It needs only the standard library.

    python -I -S probe.py hooks|nvidia|amd [PATH...]

It prints each fact as a line of JSON as soon as it has it, so that a hang or a crash shows where it
was. It makes no context or queue, which would take memory from the jobs on the GPU.
"""

import ctypes
import json
import os
import resource
import signal
import sys
from typing import Any

_HSA_AGENT_NAME, _HSA_AGENT_DEVICE, _HSA_GPU = 0, 17, 1


def tell(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def load(*paths: str) -> ctypes.CDLL | None:
    """The first that loads."""
    for path in paths:
        try:
            return ctypes.CDLL(path)
        except OSError as error:
            if not str(error).startswith(f"{path}: cannot open shared object file: No such"):
                tell(load_error=str(error))
    return None


def file_of(function: Any) -> str:
    found = (ctypes.c_char_p * 4)()  # A Dl_info, which begins with the file's name.
    ctypes.CDLL(None).dladdr(function, found)
    return os.fsdecode(found[0] or b"")


def probe_hooks(amd_hook: str) -> None:
    tell(wrapped="libgputap_" in file_of(ctypes.CDLL(None).dlsym))
    tell(library=amd_hook if hasattr(load(amd_hook), "OnLoad") else "")


def probe_nvidia(*cupti_paths: str) -> None:
    """Each path has {} for CUDA's major version."""
    tell(stage="the loading of libcuda.so.1")
    if not (cuda := load("libcuda.so.1")):
        return
    version, count, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    cuda.cuDriverGetVersion(ctypes.byref(version))
    tell(library=file_of(cuda.cuDriverGetVersion), version=version.value, stage="cuInit")
    tell(status=cuda.cuInit(0), stage="the listing of GPUs")
    gpus = []
    cuda.cuDeviceGetCount(ctypes.byref(count))
    for device in range(count.value):
        cuda.cuDeviceGetName(name, len(name), device)
        gpus.append(name.value.decode(errors="replace"))
    tell(gpus=gpus, wrapped="libgputap_" in file_of(cuda.cuLaunchKernel))
    tell(stage="the loading of CUPTI")
    majors = [major for major in (13, 12) if major <= version.value // 1000]
    if cupti := load(*(path.replace("{}", str(each)) for path in cupti_paths for each in majors)):
        tell(
            cupti=file_of(cupti.cuptiGetTimestamp), cupti_fits=hasattr(cupti, "cuptiGetGraphExecId")
        )


def probe_amd(*runtime_paths: str) -> None:
    tell(stage="the loading of ROCm")
    if hsa := load(*runtime_paths):
        tell(library=file_of(hsa.hsa_init), stage="hsa_init")
        tell(status=(status := hsa.hsa_init()), stage="the listing of GPUs")
        if status == 0:
            tell(gpus=amd_gpus(hsa))
            return
    try:
        os.close(os.open("/dev/kfd", os.O_RDWR))
    except OSError as error:
        tell(kfd_errno=error.errno)


def amd_gpus(hsa: ctypes.CDLL) -> list[str]:
    gpus = []

    def visit(handle: int, _: object) -> int:
        agent, kind, name = ctypes.c_uint64(handle), ctypes.c_int(), ctypes.create_string_buffer(64)
        hsa.hsa_agent_get_info(agent, _HSA_AGENT_DEVICE, ctypes.byref(kind))
        if kind.value == _HSA_GPU:
            hsa.hsa_agent_get_info(agent, _HSA_AGENT_NAME, name)
            gpus.append(name.value.decode(errors="replace"))
        return 0

    visitor = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64, ctypes.c_void_p)
    hsa.hsa_iterate_agents(visitor(visit), None)
    return gpus


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.alarm(900)  # Longer than any timeout. It ends a probe that has lost its parent.
    probes: dict[str, Any] = {"hooks": probe_hooks, "nvidia": probe_nvidia, "amd": probe_amd}
    probes[sys.argv[1]](*sys.argv[2:])
    tell(done=True)
    sys.stdin.read()  # Its segment is read while it lives.
    os._exit(0)
