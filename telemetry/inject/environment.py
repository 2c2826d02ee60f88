"""The variables that load the hooks, merged with those already set."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path, PurePath

from telemetry.config import Settings
from telemetry.errors import GputapError
from telemetry.inject.tool_list import with_tool
from telemetry.native_hook import library_path

# What splits LD_PRELOAD, which has no way to quote it.
LIST_SEPARATORS = re.compile(r"[\s:]+")

# GCC's AddressSanitizer otherwise refuses to start under any preload.
_ASAN_OPTION = "verify_asan_link_order"

# Without it, ROCr ignores HSA_TOOLS_LIB in a process that has a rocprofiler tool, as PyTorch does.
V1_TOOLS = "HSA_TOOLS_ROCPROFILER_V1_TOOLS"
_FALSE_TO_ROCR = re.compile(r"0+|off|false|no|n|f", re.IGNORECASE)


def hook_variables(
    settings: Settings, existing: Mapping[str, str], libraries: Path | None = None
) -> dict[str, str]:
    """Applying the result twice changes nothing. `libraries` is another name for their folder."""
    cuda, hsa = library_path("cuda"), library_path("hsa")
    folder = libraries or cuda.parent
    if LIST_SEPARATORS.search(str(folder)):
        raise GputapError(
            f"the hooks cannot be loaded from {folder}, which has a space or a colon in it; "
            "install gputap elsewhere"
        )
    preloads = LIST_SEPARATORS.split(existing.get("LD_PRELOAD", ""))
    asan_options = existing.get("ASAN_OPTIONS", "")
    if _ASAN_OPTION not in asan_options:
        asan_options = f"{asan_options}:{_ASAN_OPTION}=0".removeprefix(":")
    if not allows_tools(v1_tools := existing.get(V1_TOOLS, "1")):
        logging.getLogger("gputap").warning(
            "%s is %s, so ROCm will not load the hook into PyTorch, or beside any other "
            "rocprofiler tool; unset it",
            V1_TOOLS,
            v1_tools,
        )
    chosen = {
        "GPUTAP_DIR": settings.dir and Path(settings.dir).absolute(),
        "GPUTAP_LEVEL": settings.level,
        "GPUTAP_OVERHEAD_BUDGET": settings.overhead_budget,
        "GPUTAP_SEGMENT_MIB": settings.segment_mib,
        "GPUTAP_COUNTERS": ",".join(settings.counters) or None,
        "GPUTAP_ENABLED": None if settings.enabled is None else str(settings.enabled).lower(),
        "GPUTAP_CUPTI": None if settings.cupti is None else str(settings.cupti).lower(),
    }
    return {
        "LD_PRELOAD": ":".join(_with_hook(preloads, folder / cuda.name)),
        "HSA_TOOLS_LIB": with_tool(existing.get("HSA_TOOLS_LIB", ""), folder / hsa.name),
        V1_TOOLS: v1_tools,
        "ASAN_OPTIONS": asan_options,
        **{name: str(value) for name, value in chosen.items() if value is not None},
    }


def allows_tools(v1_tools: str | None) -> bool:
    """As ROCr reads that variable: even an empty value is true."""
    return v1_tools is not None and not _FALSE_TO_ROCR.fullmatch(v1_tools)


def _with_hook(entries: list[str], hook: Path) -> list[str]:
    """Another installation's copy gives way, or everything would be counted twice."""
    return [*(entry for entry in entries if entry and PurePath(entry).name != hook.name), str(hook)]
