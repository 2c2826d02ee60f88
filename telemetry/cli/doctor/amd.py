"""Checks AMD's driver and runtime, and the route by which the hook sees kernels."""

import errno
import grp
import os
from collections.abc import Iterator
from contextlib import suppress

from telemetry.cli.doctor.check import Check
from telemetry.cli.doctor.child import Facts
from telemetry.cli.doctor.runtime import counted, hiding_variables, in_packages, probe_runtime
from telemetry.events import Batch

_RUNTIME = "libhsa-runtime64.so.1"
_AGAINST_DOORBELLS = ("DEBUG_CLR_DIRECT_DOORBELL", "HSA_ALLOCATE_QUEUE_DEV_MEM")
_IN_A_CONTAINER = "in a container, add --device /dev/kfd --device /dev/dri"


def check_amd(timeout_s: float) -> list[Check]:
    paths = [
        _RUNTIME,
        f"{os.getenv('ROCM_PATH') or '/opt/rocm'}/lib/{_RUNTIME}",
        *in_packages(f"_rocm_sdk_core/lib/{_RUNTIME}", "torch/lib/libhsa-runtime64.so"),
    ]
    facts = probe_runtime(["amd", *paths], timeout_s)
    if isinstance(facts, Check):
        return [facts]
    if problem := _why_no_gpu(facts):
        return [problem]
    found = Check("ok", f"{counted(facts.gpus)}, with {os.path.realpath(facts.library)}.")
    return [found, *_check_route(facts.batch)]


def _why_no_gpu(facts: Facts) -> Check | None:
    if facts.kfd_errno == errno.ENOENT and facts.library:
        fix = f"load the amdgpu driver; {_IN_A_CONTAINER}."
        return Check("warn", "ROCm is installed, but there is no /dev/kfd.", fix)
    if facts.kfd_errno == errno.ENOENT:
        return Check("note", "No AMD GPU: there is no /dev/kfd here.")
    if facts.kfd_errno:
        fix = f"{_join_its_group()}; {_IN_A_CONTAINER}."
        return Check("FAIL", f"/dev/kfd cannot be opened: {os.strerror(facts.kfd_errno)}.", fix)
    if not facts.library:
        why = f"does not load: {facts.load_error}" if facts.load_error else "is not found"
        fix = "install ROCm 6.0 or later, or set ROCM_PATH; a program may bring its own."
        return Check("warn", f"There is a /dev/kfd, but ROCm {why}.", fix)
    if facts.status:
        text = f"{facts.library} gives error {facts.status:#x} as it starts."
        return Check("FAIL", text, "see rocminfo and dmesg.")
    if not facts.gpus:
        fix = f"let this user open /dev/dri/renderD*; {_IN_A_CONTAINER}."
        text = "ROCm starts, but shows no GPU."
        return Check("warn", text, hiding_variables("ROCR_VISIBLE_DEVICES") or fix)
    return None


def _join_its_group() -> str:
    with suppress(OSError, KeyError):
        if group := os.stat("/dev/kfd").st_gid:
            return f"join the group {grp.getgrgid(group).gr_name}, and log in again"
    return "give this user the right to read and write it"


def _check_route(batch: Batch | None) -> Iterator[Check]:
    """By the hook's own word."""
    if not batch:
        fix = "see Hooks above, and use ROCm 6.0 or later."
        yield Check("FAIL", "ROCm did not load the hook, or the hook made no segment.", fix)
    elif batch.state != "tracing":
        is_asked = os.getenv("GPUTAP_HSA_INTERCEPT") == "0"
        text = f"The hook says: {batch.reason}."
        yield Check("warn", text, "unset it.") if is_asked else Check("FAIL", text)
    elif note := next((note for note in batch.notes if "doorbell" in note), None):
        yield Check("ok", f"ROCm loads the hook, and {note}.")
        for name in _AGAINST_DOORBELLS:
            if os.getenv(name, "").lower() not in ("", "0", "false"):
                yield Check("FAIL", f"With {name}, no kernel is seen that way.", "unset it.")
    else:
        yield Check("ok", "ROCm loads the hook, and kernels are traced by intercept.")
