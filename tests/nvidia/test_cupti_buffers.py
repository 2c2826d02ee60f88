import subprocess

from telemetry.native_hook import SOURCES
from tests.nvidia.rig import HERE
from tests.support.compiler import compile_c


def test_a_surge_of_forty_mib_leaves_little_behind(tmp_path):
    sources = HERE / "programs/surge.c", SOURCES / "cuda/cupti/buffers.c"

    assert int(subprocess.check_output([compile_c(tmp_path / "surge", *sources)])) < 6 << 10
