"""Checks NVIDIA's driver, the hook's hold on it, and CUPTI."""

import os
from collections.abc import Iterator

from telemetry.cli.doctor.check import Check
from telemetry.cli.doctor.child import Facts
from telemetry.cli.doctor.runtime import counted, hiding_variables, in_packages, probe_runtime
from telemetry.config import Settings

_NAMES_SINCE, _FIRST_LAUNCHES_SINCE = 12030, 12040
_NO_DEVICE = 100
_INIT_FAULTS = {
    34: ("this is the toolkit's stub, not the driver", "take 'stubs' out of LD_LIBRARY_PATH."),
    802: ("the system is not ready", "start nvidia-fabricmanager."),
    803: ("the library and the kernel's module differ in version", "reboot after the upgrade."),
    804: ("this GPU has no forward compatibility", "take 'compat' out of LD_LIBRARY_PATH."),
}
_IN_A_CONTAINER = "in a container, give it the GPUs (--gpus all) and the 'compute' capability."


def check_nvidia(settings: Settings, timeout_s: float) -> list[Check]:
    # Where the hook looks, but for beside a program's own CUDA runtime.
    name = "libcupti.so.{}"
    cupti_paths = [
        *in_packages(f"nvidia/cu{{}}/lib/{name}", f"nvidia/cuda_cupti/lib/{name}"),
        name,
        *(f"/usr/local/cuda/{below}/{name}" for below in ("lib64", "extras/CUPTI/lib64")),
    ]
    facts = probe_runtime(["nvidia", *cupti_paths], timeout_s)
    if isinstance(facts, Check):
        return [facts]
    if problem := _why_no_gpu(facts):
        return [problem]
    return [*_check_driver(facts), _check_cupti(facts, settings)]


def _why_no_gpu(facts: Facts) -> Check | None:
    if not facts.library:
        if facts.load_error:
            text = f"The driver's library does not load: {facts.load_error}."
            return Check("FAIL", text, "install the driver again.")
        if os.path.exists("/dev/nvidiactl"):
            text = "There is an NVIDIA device, but libcuda.so.1 is not found."
            return Check("FAIL", text, f"install the driver's libraries; {_IN_A_CONTAINER}")
        return Check("note", "No NVIDIA GPU: there is no driver here.")
    if facts.status not in (0, _NO_DEVICE):
        cause, fix = _INIT_FAULTS.get(facts.status, ("", "see nvidia-smi and dmesg."))
        text = f"{facts.library} gives error {facts.status} as it starts"
        return Check("FAIL", f"{text}: {cause}." if cause else f"{text}.", fix)
    if not facts.gpus:
        fix = hiding_variables("CUDA_VISIBLE_DEVICES") or _IN_A_CONTAINER
        return Check("warn", "There is an NVIDIA driver, but it shows no GPU.", fix)
    return None


def _check_driver(facts: Facts) -> Iterator[Check]:
    driver = f"a driver for CUDA {facts.version // 1000}.{facts.version % 1000 // 10}"
    yield Check("ok", f"{counted(facts.gpus)}, with {driver}.")
    upgrade = "upgrade to a driver for CUDA 12.4 or later (550 and up)."
    if facts.version < _NAMES_SINCE:
        yield Check("warn", "With this driver, kernels have no names.", upgrade)
    elif facts.version < _FIRST_LAUNCHES_SINCE:
        yield Check("note", "With this driver, a kernel's first launch is not timed.")
    if facts.wrapped:
        yield Check("ok", "The hook wraps the driver's launches.")
    else:
        fix = "see Hooks above, and try without the other libraries in LD_PRELOAD."
        yield Check("FAIL", "The hook does not get between a program and the driver.", fix)
    if os.getenv("CUDA_LAUNCH_BLOCKING") == "1":
        yield Check("warn", "With CUDA_LAUNCH_BLOCKING, launches are not timed.", "unset it.")


def _check_cupti(facts: Facts, settings: Settings) -> Check:
    otherwise = "so at level full a graph is timed only as a whole"
    install = "pip install nvidia-cuda-cupti (for CUDA 12, nvidia-cuda-cupti-cu12)."
    if settings.cupti is False:
        return Check("note", f"CUPTI is turned off, {otherwise}.")
    if not facts.cupti:
        text = f"CUPTI is not found, {otherwise}, unless the program brings its own."
        return Check("note", text, f"To have it: {install}")
    if not facts.cupti_fits:
        return Check("warn", f"{facts.cupti} is older than CUDA 12.3, {otherwise}.", install)
    return Check("ok", f"CUPTI, for level full, is {facts.cupti}.")
