"""What the stubs assume of work that waits, and of records that nobody awaits."""

import subprocess
import time

import pytest

from tests.nvidia.client import MS
from tests.nvidia.cupti_rig import change_level, gpu_of
from tests.support.tracing import Tracer, wait_for


@pytest.fixture(scope="module")
def program(build):
    return build("steps")


def start(tracer, program, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    child = tracer.start([program], "full", env, **pipes)
    assert child.stdout.readline()
    return child


def tell(child, *lines):
    for line in lines:
        print(line, file=child.stdin, flush=True)
        assert child.stdout.readline()


@pytest.mark.alone
def test_cupti_resumes_beside_a_running_stray_and_no_twin_gets_its_time(program):
    def has_timed_another_node():
        tell(child, "graph 0 0", "wait 0 0")
        return gpu_of(tracer).kernels["node"].timed > 1

    with Tracer() as tracer:
        child = start(tracer, program)
        tell(child, "spin 0 1000")
        change_level(tracer, "off")
        tell(child, "spin 0 30", "spin 1 4000")
        change_level(tracer, "full")
        tell(child, "spin 0 50", "wait 0 0")
        wait_for(has_timed_another_node, timeout=2)
        tell(child, "spin 1 70")
        child.communicate("", timeout=10)
        (batch,) = tracer.poll()

    spins = [each for each in tracer.events if getattr(each, "name", "") == "spin"]
    assert sorted(round((each.end_ns - each.begin_ns) / MS) for each in spins) == [0, 50, 70, 1000]
    assert (child.returncode, batch.lost) == (0, {})
    assert batch.notes[0].startswith("CUPTI is loaded")


@pytest.mark.alone
def test_a_launch_that_waits_is_neither_busy_nor_old(program):
    with Tracer() as tracer:
        child = start(tracer, program, {"GPUTAP_CUPTI": "false"})
        tell(child, "nap 0 1500", "spin 0 50")
        time.sleep(0.8)
        waiting = gpu_of(tracer)
        child.communicate("", timeout=10)
        assert (waiting.oldest_age_ns, waiting.busy_ns < 5 * MS) == (0, True)
        assert gpu_of(tracer).busy_ns == pytest.approx(50 * MS, rel=0.05)
