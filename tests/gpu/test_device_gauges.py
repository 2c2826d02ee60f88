"""Whole-device gauges from the real NVML, beside nvidia-smi and the hook."""

import subprocess
import sys
import time

import pytest

from telemetry.collector.gauges.nvidia import Nvml
from telemetry.collector.gauges.worker_process import SYSFS

MIB = 2**20
MULTIPLY = """
import select, sys, torch
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
(a @ a).sum().item()
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    for _ in range(20):
        a @ a
    torch.cuda.synchronize()
"""


def ask_nvidia_smi(uuid, *fields):
    query = [f"--id={uuid}", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    return map(float, subprocess.check_output(["nvidia-smi", *query], text=True).split(","))


def test_gauges_show_a_load_under_the_id_that_the_hook_gives(gputap):
    pytest.importorskip("torch")
    run = gputap.start_run([sys.executable, "-c", MULTIPLY])
    assert run.stdout.readline() == "ready\n"
    source = Nvml(SYSFS)
    before = {gpu.id: gpu for gpu in source.poll().gpus}
    time.sleep(2)
    poll = source.poll()
    gputap.finish(run, "\n")

    (used,) = (row["id"] for row in gputap.summary()["gpus"])
    (gpu,) = (gpu for gpu in poll.gpus if gpu.id == used)
    assert [gap for gap in poll.gaps if gap.fault] == []
    assert 256 * MIB < gpu.values["memory usage"] < gpu.values["memory limit"]
    if gpu.parent:
        return
    total_mib, most_watts = ask_nvidia_smi(used, "memory.total", "power.max_limit")
    assert gpu.values["memory limit"] == pytest.approx(total_mib * MIB, abs=MIB)
    assert gpu.values["utilization"] > 0.5
    assert most_watts / 10 < gpu.values["power"] < most_watts * 1.5
    assert most_watts / 10 < (gpu.values["energy"] - before[used].values["energy"]) / 2
    assert 15 < gpu.temperatures["die"] < 110
    if "SM activity" in gpu.values:
        assert 0.02 < gpu.values["tensor activity"] <= gpu.values["SM activity"]
