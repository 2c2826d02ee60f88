"""The checks of the real ROCm runtime, and of the stub CUDA driver."""

import os
import shlex
import sys

import pytest

from telemetry.cli.doctor.nvidia import check_nvidia
from telemetry.config import Settings
from tests.doctor.reading import sections, told
from tests.nvidia.cupti_rig import add_stub_cupti
from tests.nvidia.rig import build_stub
from tests.rocm_sim import rig
from tests.support import needs
from tests.support.compiler import compile_c

CHECK_AMD = [
    sys.executable,
    "-c",
    "from telemetry.cli.doctor.amd import check_amd; print(*sum(check_amd(60), ()))",
]


@pytest.fixture(scope="module")
def stub(tmp_path_factory):
    driver = build_stub(tmp_path_factory.mktemp("stub-driver"))
    return add_stub_cupti(driver, tmp_path_factory.mktemp("stub-cupti"))


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"CUDA_VISIBLE_DEVICES": "1"}, "ok 1 x Stub GPU 1, with a driver for CUDA 13.0. ok The"),
        ({}, "/libcupti.so.13."),
        ({"STUB_DRIVER_VERSION": "12020"}, "warn With this driver, kernels have no names"),
        ({"STUB_DRIVER_VERSION": "11080"}, "note CUPTI is not found"),
        ({"STUB_INIT_ERROR": "803"}, "error 803 as it starts: the library and the kernel's module"),
        ({"STUB_INIT_ERROR": "100"}, "shows no GPU. check CUDA_VISIBLE_DEVICES"),
        ({"CUDA_LAUNCH_BLOCKING": "1"}, "warn With CUDA_LAUNCH_BLOCKING"),
    ],
)
def test_the_nvidia_driver(stub, monkeypatch, variables, said):
    for name, value in (stub.env | variables).items():
        monkeypatch.setenv(name, value)

    assert said in told(check_nvidia(Settings(), 60))


def test_a_driver_that_hangs_fails_in_time(stub, gputap):
    variables = stub.env | {"STUB_INIT_WAITS": "600000"}

    said = sections(gputap("doctor", "--timeout", "3s", env=variables))

    assert said["NVIDIA"].startswith("FAIL A program hung for 3 s in cuInit")


@pytest.mark.parametrize(
    ("condition", "said"),
    [("1", "and without the hooks too"), ('getenv("LD_PRELOAD")', "did not without the hooks")],
)
def test_a_crash_is_laid_at_the_right_door(tmp_path, monkeypatch, condition, said):
    others = ("cuDriverGetVersion", "cuDeviceGetCount", "cuLaunchKernel")
    source = f"#include <stdlib.h>\nint cuInit(void) {{ if ({condition}) abort(); return 0; }}\n"
    (tmp_path / "cuda.c").write_text(
        source + "".join(f"void {each}(void) {{}}\n" for each in others)
    )
    compile_c(tmp_path / "libcuda.so.1", "-shared", "-fPIC", tmp_path / "cuda.c")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))

    words = told(check_nvidia(Settings(), 60))

    assert words.startswith("FAIL A program died in cuInit (Aborted)")
    assert said in words


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"SIMKFD_GPUS": "2"}, ["ok 2 x gfx90a", "traced by intercept"]),
        (
            {"GPUTAP_HSA_INTERCEPT": "doorbell", "DEBUG_CLR_DIRECT_DOORBELL": "1"},
            ["traced at the doorbell", "FAIL With DEBUG_CLR_DIRECT_DOORBELL"],
        ),
        ({"GPUTAP_HSA_INTERCEPT": "0"}, ["warn The hook says: kernels are not traced"]),
        ({"ROCR_VISIBLE_DEVICES": "5"}, ["shows no GPU. check ROCR_VISIBLE_DEVICES"]),
    ],
)
def test_the_rocm_runtime(gputap, variables, said):
    rig.require()

    process = gputap.spawn(rig.command(*CHECK_AMD), variables | {"ROCM_PATH": str(rig.PREFIX)})

    words = gputap.finish(process).stdout
    assert [each for each in said if each not in words] == [], words
    assert os.listdir(gputap.directory) == []


@pytest.mark.parametrize(
    ("prepare", "said"),
    [
        ("true", "warn ROCm is installed, but there is no /dev/kfd"),
        (
            "install -m 660 -o nobody -g video /dev/null /dev/kfd",
            "FAIL /dev/kfd cannot be opened: Permission denied. join the group video",
        ),
    ],
)
def test_the_real_runtime_without_the_use_of_its_device(gputap, prepare, said):
    rig.require()
    needs.root()
    script = f"""
        mount -t tmpfs none /dev; mknod /dev/null c 1 3; {prepare}
        setpriv --bounding-set -dac_override {shlex.join(CHECK_AMD)}
    """
    unshare = [needs.program("unshare", "util-linux"), "--mount", "sh", "-ec", script]

    result = gputap.finish(gputap.spawn(unshare, {"ROCM_PATH": str(rig.PREFIX)}))

    assert said in result.stdout, result.stderr
