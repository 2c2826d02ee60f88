"""`doctor` on the real driver, and `top` over a program that has worked and now holds the GPU."""

from pathlib import Path

from tests.doctor.reading import sections
from tests.nvidia.rig import Rig
from tests.support.tracing import wait_for
from tests.top.workloads import row_of


def fill_then_hold(cuda):
    import sys

    cuda.use()
    memory = cuda.get("cuMemAlloc", 64 << 20)
    cuda.call("cuMemsetD8Async", memory, 0, 64 << 20, 0)
    cuda.wait()
    print(flush=True)
    sys.stdin.read()


def test_doctor_finds_the_driver_and_the_hook_sound(gputap):
    result = gputap("doctor", "--timeout", "60s")
    print(result.stdout, result.stderr)

    said = sections(result)
    assert "with a driver for CUDA" in said["NVIDIA"]
    assert "ok The hook wraps the driver's launches" in said["NVIDIA"]
    assert result.returncode == 0


def test_top_tells_an_idle_holder_from_one_that_is_not_traced(gputap):
    command = Rig(Path()).command(fill_then_hold)
    traced = gputap.start("run", "--", *command, env={"RANK": "77"})
    untraced = gputap.spawn(command)
    assert traced.stdout.readline(), traced.stderr.read()
    assert untraced.stdout.readline(), untraced.stderr.read()

    def frame():
        print(text := gputap("top").stdout)
        return row_of(text, "rank 77")[-1:] == ["idle"] and text

    text = wait_for(frame, timeout=40)

    assert row_of(text, "rank 77") == ["0%", "64.0", "MiB", "0", "idle"]
    assert row_of(text, f" {untraced.pid} ")[1:] == ["-", "-", "-", "not", "traced"]
