"""With AMD_HARDWARE=simulated, the suite rehearses on the simulator and aqlprofile's double."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.rocm_sim import rig
from tests.rocm_sim.aqlprofile import double

TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")


class Program(NamedTuple):
    command: list
    env: dict


def _require_a_gpu():
    if not os.access("/dev/kfd", os.R_OK | os.W_OK):
        pytest.skip("needs an AMD GPU, and access to /dev/kfd")
    if not any(int(path.read_text()) for path in TOPOLOGY.glob("*/gpu_id")):
        pytest.skip("needs an AMD GPU, and /dev/kfd has none")


@pytest.fixture(scope="session")
def tour(tmp_path_factory):
    simulated = os.environ.get("AMD_HARDWARE") == "simulated"
    if not simulated:
        _require_a_gpu()
    hipcc = shutil.which("hipcc") or shutil.which("/opt/rocm/bin/hipcc")
    if not hipcc:
        pytest.skip("needs hipcc, from ROCm")
    program = tmp_path_factory.mktemp("tour") / "tour"
    # With no architecture, hipcc builds for the machine's own.
    flags = ["--offload-arch=gfx90a"] if simulated else []
    subprocess.run([hipcc, Path(__file__).with_name("tour.hip"), *flags, "-o", program], check=True)
    if simulated:
        return Program(rig.command(program), {"LD_LIBRARY_PATH": double.folder()})
    return Program([program], {})
