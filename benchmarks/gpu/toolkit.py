"""Builds the programs that are written in C and CUDA."""

import shutil
import sys
from pathlib import Path

from benchmarks.gpu.rig import HERE, ProgramError


def _nvcc():
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        raise ProgramError("there is no nvcc; install the CUDA toolkit, or add it to PATH")
    return Path(nvcc).resolve()


def _build(rig, compiler, source, name, *flags):
    output = rig.scratch / name
    rig.run(f"building {source}", [compiler, HERE / "programs" / source, "-o", output, *flags])
    return output


def build_launcher(rig):
    return _build(rig, "cc", "launcher.c", "launcher", "-O2", "-ldl")


def build_runtime(rig, default_stream):
    flags = "-arch=native", f"--default-stream={default_stream}"
    return _build(rig, _nvcc(), "runtime.cu", default_stream, *flags)


def build_reference(rig):
    """Against the CUPTI in PyTorch's wheels if there is one, since PyTorch will load that."""
    toolkit = _nvcc().parents[1]
    wheels = [each for folder in sys.path for each in sorted(Path(folder).glob("nvidia/cu*"))]
    for root in (*wheels, toolkit / "extras/CUPTI", toolkit):
        library = next(root.glob("lib*/libcupti.so.*"), None)
        if library and (root / "include/cupti_activity.h").exists():
            headers = [f"-I{each}/include" for each in (root, toolkit)]
            flags = "-shared", "-fPIC", "-O2", *headers, library, f"-Wl,-rpath,{library.parent}"
            return _build(rig, "cc", "reference.c", "libreference.so", *flags)
    raise ProgramError("there is no CUPTI with its headers; `pip install nvidia-cuda-cupti`")
