"""Puts the page together. Nothing from a recording is in its markup: all of that is in base 64."""

import base64
import hashlib
import os
import re
import zlib
from collections.abc import Callable
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

from telemetry.exporters.report.content import Content
from telemetry.exporters.report.packing import pack
from telemetry.exporters.report.timeline import Timeline
from telemetry.names import bounded, printable

_STYLES = ("theme.css", "page.css", "timeline.css")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def render_page(content: Content, timeline: Timeline, pulse: Callable[[], None]) -> bytes:
    """Calls `pulse` often, to show that it is at work."""
    deflater, launches = zlib.compressobj(3), bytearray()

    def write(data: bytes) -> None:
        launches.extend(deflater.compress(data))
        pulse()

    data = msgspec.to_builtins({"content": content, "timeline": pack(timeline, write)})
    style, script = "".join(map(_asset, _STYLES)), _linked("main.js", set())
    page = Template(_asset("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=_base64(zlib.compress(msgspec.json.encode(_vetted(data)))),
        launches=_base64(bytes(launches) + deflater.flush()),
    )
    return page.encode()


def _vetted(value: Any) -> Any:
    """A file may hold what no collector would have let through, such as marks that reorder text."""
    if isinstance(value, str):
        return bounded(value if value.isprintable() else printable(os.fsencode(value)))
    if isinstance(value, dict):
        return {_vetted(key): _vetted(each) for key, each in value.items()}
    return [*map(_vetted, value)] if isinstance(value, list | tuple) else value


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _linked(name: str, seen: set[str]) -> str:
    """A module after those that it imports. They come to share one scope."""
    if name in seen:
        return ""
    seen.add(name)
    source = _asset(name)
    imported = "".join(_linked(each, seen) for each in _IMPORT.findall(source))
    return imported + _EXPORT.sub("", _IMPORT.sub("", source))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _hash(text: str) -> str:
    return f"sha256-{_base64(hashlib.sha256(text.encode()).digest())}"
