"""PyTorch holds the GPU idle, catches a failure, leaks, and dies of another failure."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.diagnosis.test_memory_programs import fail_while_capturing
from tests.nvidia.rig import Rig
from tests.support.holder import Holder
from tests.support.tracing import Tracer, trace

GIB = 1 << 30
PROGRAM = """
import sys, torch
kept, small = [], torch.empty(1024, device="cuda")
for line in sys.stdin:
    command, number, status = line.split()[0], int(line.split()[1]), 0
    if command == "launch":
        for _ in range(number):
            small.add_(1)
        torch.cuda.synchronize()
    else:
        try:
            kept.append(torch.empty(number, dtype=torch.uint8, device="cuda"))
        except torch.OutOfMemoryError:
            if command == "insist":
                raise
            status = 1
    print(status, flush=True)
"""


@pytest.fixture(scope="module")
def seen():
    """One process plays them all, since PyTorch is slow to import."""
    if not find_spec("torch"):
        pytest.skip("needs `pip install torch`")
    with Tracer() as tracer:
        holder = Holder(tracer, [sys.executable, "-c", PROGRAM], idle_after_s=1)
        holder.do("allocate", GIB)
        seen = {"idle": holder.await_finding("idle_holder"), "idle_gpu": holder.gpu}
        capacity = seen["capacity"] = holder.gpu.memory["device"].capacity_bytes
        holder.do("launch", 30)
        seen["healthy"] = holder.findings()

        assert not holder.attempt("allocate", 2 * capacity)
        holder.do("launch", 30)
        seen["caught"] = holder.findings()

        for _ in range(7):  # Less than a third of the card.
            holder.do("allocate", capacity // 23)
            holder.do("launch", 30)
            seen["leak"] = holder.findings()

        print("insist", 3 * capacity, file=holder.process.stdin, flush=True)
        seen["fatal"] = holder.last_findings()
        seen["stderr"] = holder.process.stderr.read()
    print(*seen.items(), sep="\n")
    return seen


def test_pytorch_is_diagnosed_at_each_turn(seen):
    capacity = seen["capacity"]
    assert seen["idle"].evidence["gputap.memory.usage"] == pytest.approx(GIB, rel=0.05)
    assert seen["idle_gpu"].busy_ns == 0
    assert seen["healthy"] == {}

    caught = seen["caught"]["out_of_memory"]
    assert (caught.severity, caught.evidence["gputap.memory.outcome"]) == ("WARN", "continued")
    assert caught.evidence["gputap.memory.requested"] == pytest.approx(2 * capacity, rel=0.001)

    assert seen["leak"]["memory_growth"].evidence["gputap.memory.time_left"] > 0

    fatal = seen["fatal"]["out_of_memory"]
    assert "OutOfMemoryError" in seen["stderr"]
    assert (fatal.severity, fatal.evidence["gputap.memory.outcome"]) == ("ERROR", "ended")
    held = GIB + 7 * (capacity // 23)
    assert fatal.evidence["gputap.memory.usage"] == pytest.approx(held, rel=0.01)
    assert 0 < fatal.evidence["gputap.memory.free"] < capacity - held
    assert "7 of" in " ".join(fatal.details)


def test_asking_what_is_free_leaves_a_capture_whole():
    result = trace(Rig(Path()).command(fail_while_capturing), "light")
    assert (result.returncode, result.stdout) == (0, "2\n"), result.stderr
    assert result.gpu.memory["device"].shortage.free_bytes, result.batch
