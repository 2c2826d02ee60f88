import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def _needs_a_gpu():
    tool = shutil.which("nvidia-smi")
    if not tool or b"GPU" not in subprocess.run([tool, "-L"], capture_output=True).stdout:
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles one of this folder's CUDA programs, and returns its path."""
    nvcc = shutil.which("nvcc") or pytest.skip("needs nvcc, from the CUDA toolkit")

    def compiled(name, *flags):
        source, program = (
            Path(__file__).with_name(f"{name}.cu"),
            tmp_path_factory.mktemp(name) / name,
        )
        subprocess.run([nvcc, "-arch=native", source, *flags, "-o", program], check=True)
        return program

    return compiled
