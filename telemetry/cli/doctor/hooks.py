"""Checks that the hooks load, and what this shell's variables make of them.

No value of a variable is quoted, since any may be a secret.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from telemetry.cli.doctor.check import Check
from telemetry.cli.doctor.child import run_probe
from telemetry.inject.environment import LIST_SEPARATORS, V1_TOOLS, allows_tools
from telemetry.inject.tool_list import tool_paths
from telemetry.native_hook import LIBRARIES, library_path

_EVAL = 'eval "$(gputap env)"'
_REINSTALL = "install gputap again, on a filesystem that is not mounted noexec."


def check_hooks(timeout_s: float) -> list[Check]:
    return [*_check_loading(timeout_s), *_check_variables()]


def _check_loading(timeout_s: float) -> Iterator[Check]:
    facts = run_probe(["hooks", str(library_path("hsa"))], timeout_s)
    if not facts.done:
        what = f"died ({facts.ending})" if facts.ending else "hung"
        fix = f"try without the other libraries in LD_PRELOAD; or {_REINSTALL}"
        yield Check("FAIL", f"A program {what} as it loaded the hooks.", fix)
        return
    if not facts.wrapped:
        text = f"The NVIDIA hook in {LIBRARIES} does not load, or another library replaces dlsym."
        yield Check("FAIL", text, f"try without the other libraries in LD_PRELOAD; or {_REINSTALL}")
    if not facts.library:
        yield Check("FAIL", f"The AMD hook does not load: {facts.load_error}.", _REINSTALL)
    if facts.wrapped and facts.library:
        yield Check("ok", "Both hooks load in a child process.")


def _check_variables() -> Iterator[Check]:
    lists = {
        "LD_PRELOAD": (library_path("cuda"), LIST_SEPARATORS.split(os.getenv("LD_PRELOAD", ""))),
        "HSA_TOOLS_LIB": (library_path("hsa"), tool_paths(os.getenv("HSA_TOOLS_LIB", ""))),
    }
    named = {
        variable: [path for path in map(Path, entries) if path.name == hook.name]
        for variable, (hook, entries) in lists.items()
    }
    problems = [
        problem
        for variable, paths in named.items()
        if any(named.values()) and (problem := _problem_with(variable, paths, lists[variable][0]))
    ]
    v1_tools = os.getenv(V1_TOOLS)
    if (v1_tools is not None or named["HSA_TOOLS_LIB"]) and not allows_tools(v1_tools):
        text = f"{V1_TOOLS} is not true, so ROCm ignores the hook in PyTorch."
        problems.append(Check("warn", text, "set it to 1."))
    yield from problems
    if not any(named.values()):
        hint = f"'gputap run' does so for one program, and {_EVAL} for all."
        yield Check("note", "This shell's variables do not load them.", hint)
    elif not problems:
        yield Check("ok", "This shell's variables load them into every program.")


def _problem_with(variable: str, paths: list[Path], hook: Path) -> Check | None:
    fix = f"run {_EVAL}."
    if not paths:
        return Check("warn", f"{variable} lacks its hook, though the other hook is set.", fix)
    if any(path.is_absolute() and not path.exists() for path in paths):
        return Check("FAIL", f"{variable} names a hook that is not there.", fix)
    if len({path.resolve() for path in paths}) > 1:
        return Check("FAIL", f"{variable} names two copies of the hook.", fix)
    if paths[0].resolve() != hook.resolve():
        return Check("warn", f"{variable} names the hook of another installation.", fix)
    return None
