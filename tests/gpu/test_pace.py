"""Planted problems are found on the real GPU, and the benchmark's workloads get their verdicts."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.diagnosis.pace_watch import PLANTED, STRAGGLERS, Watch

ROOT = Path(__file__).parents[2]
TURN_S = float(os.environ.get("WORKLOAD_SECONDS", 15))  # Five will do for a verdict.
VERDICTS = {
    "train": "gpu_bound",
    "graph_decode": "gpu_bound",
    "eager_decode": "launch_bound",
    "tiny": "launch_bound",
    "item": "blocking_waits",
}
# They start side by side, since that is slow, and then work in turn.
WORKLOAD = """
import os, sys, time, torch
from benchmarks.gpu import workloads

def item():
    counter = torch.zeros(1, device="cuda")
    return lambda: [counter.add_(1).item() for _ in range(100)]

step = (workloads.WORKLOADS | {"item": item})[sys.argv[1]]()
step()
torch.cuda.synchronize()
print("ready", flush=True)
end = float(input()) + time.monotonic()
while time.monotonic() < end:
    step()
    torch.cuda.synchronize()
print("done", flush=True)
"""


@pytest.fixture(scope="module")
def watch(build):
    program = build("pace")
    return lambda: Watch(lambda *words: [program, *words], {}, patience_s=14)


@pytest.mark.alone
@pytest.mark.parametrize("scenario", [name for name in PLANTED if name != "launches"])
def test_what_keeps_the_gpu_waiting_is_found(watch, scenario):
    with watch() as job:
        job.run(scenario)
        job.until(lambda: job.found)
    assert job.found[0].kind == PLANTED[scenario], job.batches
    print(job.found[0].sentence)


@pytest.mark.parametrize(("cause", "ranks"), STRAGGLERS.items())
def test_the_rank_to_blame_is_named(watch, cause, ranks):
    with watch() as job:
        job.run(*ranks)
        job.until(lambda: job.found)
    assert job.found[0].sentence.startswith((f"Rank 1 is {cause}", f"Rank 1 has {cause}")), (
        job.batches
    )


@pytest.mark.alone
@pytest.mark.timeout(300)
def test_the_workloads_get_their_verdicts_and_no_false_finding(gputap, tmp_path):
    if not (find_spec("torch") and find_spec("transformers")):
        pytest.skip("needs `pip install torch transformers`")
    # NVML would take the last one for a neighbour, some seconds into the next one's turn.
    env = {"GPUTAP_DEVICE_GAUGES": "false", "GPUTAP_SLOW_AFTER_S": "3", "GPUTAP_STUCK_AFTER_S": "2"}
    runs = {
        name: gputap.start(
            *("run", "--summary", tmp_path / name, "--", sys.executable, "-c", WORKLOAD, name),
            env=env,
            cwd=ROOT,
        )
        for name in VERDICTS
    }
    for run in runs.values():
        assert run.stdout.readline() == "ready\n", gputap.finish(run).stderr
    for name, run in runs.items():
        print(5 if name == "item" else TURN_S, file=run.stdin, flush=True)
        run.stdout.readline()
    verdicts, others = {}, {}
    for name, run in runs.items():
        print(gputap.finish(run).stderr)
        summary = json.loads((tmp_path / name).read_text())
        verdicts[name] = summary["verdict"]["kind"]
        others[name] = {each["kind"] for each in summary["findings"]} - {VERDICTS[name]}
    assert verdicts == VERDICTS
    assert not any(others.values()), others
