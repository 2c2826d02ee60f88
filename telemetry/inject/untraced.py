"""Processes that hold a GPU and have no segment, and the likeliest reason for each."""

import os
from collections.abc import Container, Iterator
from pathlib import Path

from telemetry.config import DEFAULT_DIR
from telemetry.config.values import FALSE_WORDS
from telemetry.device_gauges import READER_NAME
from telemetry.events import Untraced
from telemetry.inject import procfs
from telemetry.inject.environment import V1_TOOLS, allows_tools
from telemetry.inject.procfs import Holder
from telemetry.names import exportable

DISABLED = "GPUTAP_ENABLED, or the setting 'enabled', is false"
NO_CUDA_WORK = "the hook is loaded, but has seen no CUDA work or could not make a segment"

# The variable that names each vendor's hook, and the hook.
_HOOKS = {
    "amd": ("HSA_TOOLS_LIB", b"libgputap_hsa.so"),
    "nvidia": ("LD_PRELOAD", b"libgputap_cuda.so"),
}


def holders() -> Iterator[Holder]:
    """This user's, or everyone's for root."""
    uid = os.geteuid()
    for pid in sorted(procfs.pids()):
        if (uid == 0 or procfs.owner_of(pid) == uid) and (found := holder_in_its_own_right(pid)):
            yield found


def holder_in_its_own_right(pid: int) -> Holder | None:
    """A forked child inherits its parent's descriptors, and not its segment."""
    found = procfs.holder(pid)
    if found and found.executable == READER_NAME:
        return None
    if found and found.forked_from and not found.segments and procfs.opened_gpu(found.forked_from):
        return None
    return found


def as_untraced(holder: Holder, directory: Path, hex_ids: Container[str]) -> Untraced | None:
    """None if it has one of these segments of `directory`, whatever its PID and its mounts."""
    if any(segment.hex_id in hex_ids for segment in holder.segments):
        return None
    reason = (
        _where_its_segment_is(holder) if holder.segments else _why_no_segment(holder, directory)
    )
    return Untraced(holder.pid, holder.uid, exportable(holder.executable), holder.vendor, reason)


def _where_its_segment_is(holder: Holder) -> str:
    segment = holder.segments[0]
    if segment.is_removed:
        return "its segment was removed, as when a 'gputap run' ends first; restart it"
    return f"it has another GPUTAP_DIR, which it sees as {exportable(segment.directory)}"


def _why_no_segment(holder: Holder, directory: Path) -> str:
    """No value of its environment is quoted, since any may be a secret."""
    variable, hook = _HOOKS[holder.vendor]
    is_loaded = _has_mapped(holder, hook)
    if (_variable(holder, "GPUTAP_ENABLED") or "").lower() in FALSE_WORDS:
        return DISABLED
    if not is_loaded:
        if hook not in holder.environment.get(variable.encode(), b""):
            return f"its {variable} lacks the hook, which 'gputap run' and 'gputap env' put there"
        is_ignored = holder.vendor == "amd" and not allows_tools(_variable(holder, V1_TOOLS))
        if is_ignored and _has_mapped(holder, b"librocprofiler-"):
            return f"ROCm ignores the hook beside a rocprofiler tool; set {V1_TOOLS}=1"
        return f"its {variable} names the hook, which is not loaded; check the path where it runs"
    if not Path(_variable(holder, "GPUTAP_DIR") or DEFAULT_DIR).is_relative_to(directory):
        return "it has another GPUTAP_DIR, and no segment there"
    if holder.vendor == "nvidia":
        return NO_CUDA_WORK
    return "the hook is loaded, but made no segment; the program's standard error says why"


def _variable(holder: Holder, name: str) -> str | None:
    value = holder.environment.get(name.encode())
    return None if value is None else os.fsdecode(value)


def _has_mapped(holder: Holder, start_of_name: bytes) -> bool:
    return any(name.startswith(start_of_name) for name in holder.libraries)
