import subprocess
import sys
from importlib.util import find_spec

import pytest

from benchmarks.gpu.rig import HERE
from tests.support.tracing import GPUTAP

pytestmark = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")),
    reason="needs an NVIDIA GPU, and `pip install torch transformers`",
)

WORKLOADS = ["tiny", "eager_decode", "graph_decode", "train"]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_results_are_unchanged_with_every_launch_timed(workload):
    command = [sys.executable, HERE / "workloads.py", workload, "--steps", "5", "--deterministic"]
    alone, traced = (
        subprocess.check_output([*prefix, *command], text=True).split("checksum")[1]
        for prefix in ([], [*GPUTAP, "run", "--level", "full", "--"])
    )
    assert traced == alone
