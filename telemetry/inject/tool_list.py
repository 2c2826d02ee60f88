"""HSA_TOOLS_LIB, split as ROCr splits it: at spaces, with double quotes and backslash escapes."""

import re
from pathlib import Path, PurePath

_ENTRY = re.compile(r'(?:\\.|[^ "\\])*(?P<quoted>"(?:\\.|[^"\\])*(?P<closed>")?)?', re.DOTALL)


def with_tool(tools: str, hook: Path) -> str:
    """`hook` goes last, in place of any other copy. The rest keep their order and spelling."""
    others = [entry for entry in _entries(tools) if PurePath(_path_of(entry)).name != hook.name]
    return " ".join([*others, re.sub(r'["\\]', r"\\\g<0>", str(hook))])


def tool_paths(tools: str) -> list[str]:
    return [_path_of(entry) for entry in _entries(tools)]


def _entries(tools: str) -> list[str]:
    """A quote left open is closed, and a last backslash dropped: either would swallow ours."""
    return [
        entry[0] + ('"' if entry["quoted"] and not entry["closed"] else "")
        for entry in _ENTRY.finditer(tools)
        if entry[0]
    ]


def _path_of(entry: str) -> str:
    return re.sub(r'\\(.)|"', r"\1", entry, flags=re.DOTALL)
