"""When tracing starts, and what levels, forks and a bad directory do to it."""

import ctypes
import os
import signal
import subprocess
import time

import pytest

from tests.nvidia.client import MS
from tests.nvidia.rig import launches
from tests.support.tracing import Tracer, wait_for


def test_looking_at_the_devices_is_not_using_one(rig):
    def scenario(cuda):
        refused = cuda.attempt("cuMemAlloc", ctypes.byref(ctypes.c_uint64()), 1)
        cuda.call("cuInit", 0)
        return refused, cuda.get("cuDeviceGetCount"), len(os.listdir("/proc/self/task"))

    result = rig.run(scenario)
    assert result.answer == [201, 3, 1]
    assert result.batches == []


def test_forked_children_end_as_they_would_untraced_and_leave_the_parents_counts_alone(rig):
    def scenario(cuda):
        cuda.use()
        kernel, statuses = cuda.kernel("k", MS), []
        for end in (
            lambda: ctypes.CDLL(None).exit(3),
            lambda: os.execvp("sh", ["sh", "-c", "exit 4"]),
            lambda: os.kill(os.getpid(), 15),
            lambda: os._exit(cuda.attempt("cuMemFree", 1 << 60)),
        ):
            cuda.launch(kernel, 10)
            if (child := os.fork()) == 0:
                end()
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        cuda.launch(kernel, 10)
        cuda.wait()
        return statuses

    result = rig.run(scenario, env={"PYTHONWARNINGS": "ignore"})
    assert result.answer == [3, 4, -signal.SIGTERM, 0]
    assert launches(result.gpu.kernels) == {"k": 50}
    assert result.gpu.kernels["k"].timed + sum(result.batch.lost.values()) == 50


@pytest.mark.parametrize("directory", ["/proc/gputap", "/dev/null/gputap"])
def test_without_a_usable_directory_the_program_runs_untraced_with_one_warning(rig, directory):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k")
        cuda.launch(kernel, 3, stream=cuda.stream())
        cuda.replay(cuda.instantiate(cuda.graph_of(kernel)))
        cuda.call("cuMemFree", cuda.get("cuMemAlloc", 10))
        cuda.call("cuDevicePrimaryCtxReset", 0)
        return len(os.listdir("/proc/self/task"))

    result = rig.run(scenario, env={"GPUTAP_DIR": directory}, warns=True)
    assert result.answer == 1
    assert directory in result.stderr


def test_what_was_made_at_level_off_is_known_once_the_level_rises(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k")
        executable = cuda.instantiate(cuda.graph_of(kernel, kernel))
        cuda.get("cuMemAlloc", 10)
        cuda.launch(kernel, 100)
        cuda.replay(executable, 100)
        print(flush=True)
        input()
        cuda.launch(kernel)
        cuda.replay(executable)

    with Tracer() as tracer:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = tracer.start(rig.command(scenario), "off", rig.env, **pipes)
        child.stdout.readline()
        tracer.request_level("light")
        wait_for(lambda: tracer.poll()[0].level == "light")
        child.communicate(b"\n")
        (gpu,) = tracer.poll()[0].devices
    assert launches(gpu.kernels) == {"k": 3}
    assert gpu.memory["device"].live_bytes == 10


@pytest.mark.parametrize("level", ["light", "full"])
def test_lookups_made_while_walking_the_loaded_libraries_do_not_wait_for_our_threads(cupti, level):
    """As threadpoolctl makes them."""

    def scenario(cuda):
        cuda.use()
        cuda.launch(cuda.kernel("k"))
        libc, waits_s = ctypes.CDLL(None), []

        def visit(*_):
            time.sleep(0.3)  # Our threads are now waiting for the list.
            for _ in range(3):
                began_s = time.monotonic()
                libc["puts"]
                waits_s.append(time.monotonic() - began_s)
            return 1

        libc.dl_iterate_phdr(ctypes.CFUNCTYPE(ctypes.c_int)(visit), None)
        return waits_s

    assert min(cupti.run(scenario, level=level).answer) < 0.9
