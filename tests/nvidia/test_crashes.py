"""A fault is named with its suspects, and an ordinary end is not taken for one."""

import os
import re
import signal
import sys
import time

import pytest

from tests.diagnosis.watching import suspects_of
from tests.nvidia.client import MS
from tests.nvidia.headers import INCLUDE, needs_headers
from tests.nvidia.rig import NATIVE
from tests.nvidia.test_stuck import watch


def faults(cuda, how):
    cuda.use(1)
    cuda.launch(cuda.kernel("innocent"))
    cuda.wait()
    module = cuda.get("cuModuleLoadData", b"1000 faults")
    bad = cuda.get("cuModuleGetFunction", module, b"gather")
    result = cuda.attempt("cuLaunchKernel", bad, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0)
    if how == "unawaited":
        sys.stdin.read()
    result = result or cuda.attempt("cuCtxSynchronize", 0)
    cuda.call("cuDevicePrimaryCtxReset", 1)
    return result


@pytest.mark.parametrize("how", ["awaited", "unawaited", "blocking"])
def test_a_fault_is_named_with_the_launch_that_had_not_ended(rig, how):
    env = {"CUDA_LAUNCH_BLOCKING": "1"} if how == "blocking" else {}
    with watch(rig, faults, how, env=env) as job:
        fault = job.finding("device_fault")
        job.child.stdin.close()
        assert job.to_the_end() == "700\n"

    assert job.findings == {"device_fault": fault}
    assert (fault.device_id, fault.severity) == (job.gpu.id, "ERROR")
    assert fault.evidence["error.type"] == "CUDA_ERROR_ILLEGAL_ADDRESS"
    assert suspects_of(fault) == (["gather"], True)


def test_launch_blocking_that_was_set_too_late_for_the_driver_blames_no_innocent(rig):
    def scenario(cuda):
        cuda.use()
        cuda.get("cuMemAlloc", 1024)
        os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
        innocent = cuda.loaded_kernel("innocent")
        module = cuda.get("cuModuleLoadData", b"1000 faults")
        cuda.launch(cuda.get("cuModuleGetFunction", module, b"gather"))
        time.sleep(0.3)
        return cuda.attempt("cuLaunchKernel", innocent, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0)

    with watch(rig, scenario) as job:
        assert job.to_the_end() == "700\n"

    assert suspects_of(job.findings["device_fault"]) == (["gather"], True)


def leaves_work(cuda):
    cuda.use()
    cuda.attempt("cuLaunchKernel", cuda.kernel("refused"), 1, 1, 1, 2048, 1, 1, 0, 0, 0, 0)
    cuda.launch(cuda.kernel("long", 60_000 * MS))
    sys.stdin.read()


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_an_end_with_work_in_flight_is_no_fault_and_a_clean_one_is_nothing(rig, ending):
    with watch(rig, leaves_work, stuck_after_s=60) as job:
        job.until(lambda: job.batch.flight.standstills)
        job.child.send_signal(ending) if ending else job.child.stdin.close()
        job.to_the_end(-ending if ending else 0)

    found = [(each.kind, each.severity, suspects_of(each)) for each in job.findings.values()]
    assert found == ([("died_in_flight", "INFO", (["long"], True))] if ending else [])


@needs_headers
def test_the_errors_have_the_numbers_that_cuda_h_gives_them():
    ours = re.findall(r'\{(\d+), "(\w+)"', (NATIVE / "cuda" / "faults.c").read_text())
    theirs = dict(re.findall(r"(CUDA_ERROR_\w+) += (\d+)", (INCLUDE / "cuda.h").read_text()))

    assert len(ours) > 10
    assert [(theirs[name], name) for _, name in ours] == ours


@needs_headers
def test_every_error_that_cuda_h_calls_fatal_is_a_fault():
    entries = re.findall(r"/\*\*(.*?)\*/\s*(\w*)", (INCLUDE / "cuda.h").read_text(), re.DOTALL)
    fatal = {name for text, name in entries if "relaunched" in text and "CUDA_ERROR" in name}
    ours = re.findall(r'"(CUDA_ERROR_\w+)"', (NATIVE / "cuda" / "faults.c").read_text())

    # That one may also be the failure of a single call.
    assert fatal - set(ours) == {"CUDA_ERROR_EXTERNAL_DEVICE"}
