"""The copy of the library that sidecar mode delivers to a pod."""

import pytest

from telemetry.cli.pod import deliver
from telemetry.native_hook import library_path
from tests.nvidia.rig import PROGRAMS, compile_c, launches
from tests.support.tracing import trace


@pytest.mark.parametrize("own", ["", library_path("cuda")], ids=["alone", "under gputap run"])
def test_each_launch_is_counted_once(rig, tmp_path, own):
    deliver.main([str(tmp_path)])
    program = compile_c(tmp_path / "linked", PROGRAMS / "linked.c", rig.library)
    preloads = f"{own} {tmp_path / 'libgputap_cuda.so'}"

    result = trace([program], env=rig.env | {"LD_PRELOAD": preloads})

    assert result.returncode == 0
    assert launches(result.gpu.kernels) == {"linked": 5}
