"""Builds the clients, and the tools that the hook is measured beside, against the rig's ROCm."""

import subprocess
from pathlib import Path

from tests.rocm_sim import rig

HERE = Path(__file__).parent
CLIENTS = rig.HERE / "clients"
FLAGS = ["-O2", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]


def _client(output, *arguments):
    kernels = rig.PREFIX.with_name("build") / "kernels.hsaco"
    headers = [f"-I{CLIENTS}", "-idirafter", rig.PREFIX / "include", f'-DKERNELS="{kernels}"']
    link = ["-rdynamic", f"-L{rig.PREFIX}/lib", f"-Wl,-rpath,{rig.PREFIX}/lib"]
    link += ["-Wl,--allow-shlib-undefined"]
    command = ["cc", *FLAGS, *headers, HERE / "turns.c", *link, *arguments, "-o", output]
    subprocess.run(command, check=True)
    return output


def _tool(output, *arguments):
    headers = ["-DAMD_INTERNAL_BUILD", "-isystem", rig.PREFIX / "include/hsa"]
    command = ["c++", *FLAGS, *headers, "-shared", "-fPIC", *arguments, "-o", output]
    subprocess.run(command, check=True)
    return output


def hsa_client(folder):
    sources = HERE / "hsa_client.c", CLIENTS / "hsa_support.c"
    return _client(folder / "hsa-client", *sources, "-lhsa-runtime64")


def hip_client(folder):
    headers = "-D__HIP_PLATFORM_AMD__", "-isystem", rig.PREFIX.parents[1] / "hip-headers"
    return _client(folder / "hip-client", *headers, HERE / "hip_client.c", "-lamdhip64")


def bare_interceptor(folder):
    return _tool(folder / "bare.so", "-DTRACKING=0", HERE / "peer.cpp")


def tracker(folder):
    return _tool(folder / "tracker.so", "-DTRACKING=1", HERE / "peer.cpp")


def signal_counter(folder):
    return _tool(folder / "signal_counter.so", HERE / "signal_counter.cpp")
