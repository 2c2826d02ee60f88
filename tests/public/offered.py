"""The public names that the code has now, by kind. The chart's are in tests/kubernetes."""

import re
import tomllib
from argparse import SUPPRESS
from collections import UserDict
from functools import cache
from pathlib import Path
from typing import get_args

from msgspec import inspect

import gputap
from telemetry import events
from telemetry.cli import scenarios
from telemetry.cli.parser import build_parser
from telemetry.cli.summary.notes import LOSS_CAUSES
from telemetry.collector.thread_trace.capture import Manifest
from telemetry.config import Settings, Target, keys, load_settings
from telemetry.exporters import visibility
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.exporters.recording.comparison import Comparison
from telemetry.exporters.status import DirectoryStatus
from telemetry.exporters.summary import Summary
from telemetry.findings import FindingKind
from telemetry.native_hook.vocabulary import MEMORY_PROPERTIES
from tests.export import decode
from tests.export.every_span import every_trace
from tests.serve.everything import all_points

ROOT = Path(__file__).parents[2]
_DOTTED = r'"((?:gputap|error|host|hw|k8s|log|process|service)\.[a-z_.]+)"'


def in_source(pattern, *globs):
    texts = (path.read_text() for glob in globs for path in ROOT.glob(glob))
    return {name for text in texts for name in re.findall(pattern, text)}


def options_by_command():
    (commands,) = build_parser()._subparsers._group_actions
    return {
        name: [each for each in parser._actions[1:] if each.help != SUPPRESS]  # After --help.
        for name, parser in commands.choices.items()
    }


def commands():
    yield from build_parser()._option_string_actions
    for name, options in options_by_command().items():
        yield name
        for option in options:
            for flag in option.option_strings:
                yield f"{name} {flag}"
                yield from (f"{name} {flag} {choice}" for choice in option.choices or ())
    yield from (f"demo --scenario {name}" for name in scenarios.names())


def settings():
    yield from keys.KEYS
    for struct in (Settings, Target):
        for field in inspect.type_info(struct).fields:
            if field.name in {key.rpartition(".")[2] for key in keys.KEYS}:
                yield from (f"{field.name} = {word}" for word in _words(field.type))


def variables():
    class Watched(UserDict):
        def get(self, name, default=None):
            asked.add(name)
            return super().get(name, default)

    asked = set()
    exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"}
    for more in ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, {"OTEL_TRACES_SAMPLER": "traceidratio"}):
        load_settings({}, Watched(exporting | more))
    return asked | in_source(r'"((?:GPUTAP|OTEL)_\w+)"', "telemetry/native_hook/**/*.c")


def metrics():
    for point in all_points():
        metric = point.instrument
        yield f"{metric.name} ({metric.kind}, {metric.unit})"
        yield from (f"{metric.name} by {key}" for key in point.attributes)


def loss_causes():
    later = in_source(
        r'"(span_\w+|collector_restart)"', "telemetry/exporters/**/*.py", "telemetry/collector/*.py"
    )
    return {*LOSS_CAUSES, *later}


def attribute_values():
    for attribute, words in {
        "gputap.copy.direction": get_args(events.Direction),
        "gputap.memory.kind": get_args(events.MemoryKind),
        "gputap.memory.properties": MEMORY_PROPERTIES.values(),
        "gputap.hook.state": get_args(visibility.Status),
        "gputap.loss.cause": loss_causes(),
        "error.type": get_args(events.AllocationError),
    }.items():
        yield from (f"{attribute} = {word}" for word in words)


def spans():
    for trace in every_trace():
        for span in decode.spans(encode_trace(trace).body):
            yield span.name
            yield from (f"event {event.name}" for event in span.events)
            yield from (f"attribute {key}" for key in decode.attributes(span))


def json_keys():
    yield from _keys("summary", inspect.type_info(Summary))
    yield from _keys("status.directories", inspect.type_info(DirectoryStatus))
    yield from _keys("status.untraced", inspect.type_info(events.Untraced))
    yield from _keys("diff", inspect.type_info(Comparison))
    yield from _keys("thread-trace", inspect.type_info(Manifest))


def python_names():
    yield from (f"gputap.{name}" for name in gputap.__all__ if hasattr(gputap, name))
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    yield from (f"{group}:{name}" for group, names in points.items() for name in names)


def _within(kind):
    """The type, and those that its lists, mappings and unions hold."""
    yield kind
    held = (getattr(kind, part, None) for part in ("item_type", "value_type"))
    for inner in (*getattr(kind, "types", ()), *filter(None, held)):
        yield from _within(inner)


def _words(kind):
    return [
        w for each in _within(kind) if isinstance(each, inspect.LiteralType) for w in each.values
    ]


def _keys(path, kind):
    yield path
    yield from (f"{path} = {word}" for word in _words(kind))
    for struct in _within(kind):
        for field in getattr(struct, "fields", ()):
            yield from _keys(f"{path}.{field.encode_name}", field.type)


@cache
def offered():
    collector, rules = "telemetry/collector", ("configs/*.rules.yaml", "helm/gputap/rules/*")
    found = {
        "command": commands(),
        "setting": settings(),
        "variable": variables(),
        "metric": metrics(),
        "value": attribute_values(),
        "span": spans(),
        "resource": in_source(
            _DOTTED,
            f"{collector}/*identity.py",
            f"{collector}/launchers.py",
            "telemetry/inject/kubernetes/workload.py",
        ),
        "log": in_source(_DOTTED, "telemetry/exporters/notices.py"),
        "finding": get_args(FindingKind),
        "evidence": in_source(
            _DOTTED + r"(?::|\] =)", "telemetry/diagnosis/*.py", "telemetry/pace/causes.py"
        ),
        "route": in_source(r'case "(/\w+)"', "telemetry/exporters/prometheus/pages.py"),
        "json": json_keys(),
        "python": python_names(),
        "alert": in_source(r"(?m)- alert: (\S+)$", *rules),
        "annotation": in_source(r'(?m)^[A-Z]\w* = "(gputap\.io/\w+)"', "telemetry/inject/**/*.py"),
    }
    return {kind: set(names) for kind, names in found.items()}
