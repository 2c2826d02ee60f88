"""The copy of the library that sidecar mode delivers to a pod."""

import pytest

from telemetry.cli.pod import deliver
from telemetry.native_hook import library_path
from tests.nvidia.rig import launches


@pytest.mark.parametrize("own", ["", library_path("cuda")], ids=["alone", "under gputap run"])
def test_each_launch_is_counted_once(rig, tmp_path, own):
    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("once"), 5)
        cuda.wait()

    deliver.main([str(tmp_path)])
    preloads = f"{own} {tmp_path / 'libgputap_cuda.so'}"

    result = rig.run(scenario, env={"LD_PRELOAD": preloads})

    assert launches(result.gpu.kernels) == {"once": 5}
