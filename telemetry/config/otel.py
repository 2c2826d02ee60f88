"""Reads the standard OTEL_* variables.

They are often meant for the application that gputap wraps, so none of them stops a command: one
that is wrong or unsupported draws a warning.
"""

import logging
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from telemetry.config import addresses, values
from telemetry.config.keys import CONNECTION, SIGNALS, Layer
from telemetry.config.values import BadValueError, Parser

T = TypeVar("T")

_PREFIX = "OTEL_EXPORTER_OTLP_"
_SCHEDULES = {
    "metrics": ("OTEL_METRIC_EXPORT_INTERVAL", "OTEL_METRIC_EXPORT_TIMEOUT"),
    "traces": ("OTEL_BSP_SCHEDULE_DELAY", "OTEL_BSP_EXPORT_TIMEOUT"),
    "logs": ("OTEL_BLRP_SCHEDULE_DELAY", "OTEL_BLRP_EXPORT_TIMEOUT"),
}
_EXPORTERS = values.choice(
    "otlp", "none", "console", "logging", "otlp/stdout", "prometheus", "zipkin"
)
_BOOLEAN = values.one_of({"true": True, "false": False})
_MILLISECONDS = values.number(int, "whole milliseconds", 0, 2**31 - 1)
_LEAST_LIKELY_TIMEOUT_S = 0.1
_METRIC_SHAPE: dict[str, tuple[str, Parser]] = {
    "temporality": (
        f"{_PREFIX}METRICS_TEMPORALITY_PREFERENCE",
        values.one_of({"cumulative": "cumulative", "delta": "delta", "lowmemory": "delta"}),
    ),
    "histograms": (
        f"{_PREFIX}METRICS_DEFAULT_HISTOGRAM_AGGREGATION",
        values.one_of(
            {
                "explicit_bucket_histogram": "explicit",
                "base2_exponential_bucket_histogram": "exponential",
            }
        ),
    ),
    "exemplars": (
        "OTEL_METRICS_EXEMPLAR_FILTER",
        values.one_of({"trace_based": True, "always_on": True, "always_off": False}),
    ),
}
# What may follow _PREFIX.
_OPTIONS = [
    *(
        f"{signal}{key.removesuffix('_s')}".upper()
        for signal in ("", *(f"{signal}_" for signal in SIGNALS))
        for key in (*CONNECTION, "insecure")
    ),
    "METRICS_TEMPORALITY_PREFERENCE",
    "METRICS_DEFAULT_HISTOGRAM_AGGREGATION",
]


class OtelVariables:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._warned: set[str] = set()

    def disabled(self) -> bool:
        return bool(self.read("OTEL_SDK_DISABLED", _BOOLEAN))

    def wants(self, signal: str) -> bool:
        """Whether OTLP is among the exporters chosen for `signal`."""
        name = f"OTEL_{signal.upper()}_EXPORTER"
        chosen = self.read(name, lambda text: [_EXPORTERS(e.strip()) for e in text.split(",")])
        if chosen is None or "otlp" in chosen:
            return True
        if "none" not in chosen:
            scraped = signal == "metrics" and "prometheus" in chosen
            self.warn(
                name,
                f"is {','.join(chosen)}, which gputap leaves to the application; add otlp"
                f"{', or use gputap collect --listen,' if scraped else ''} to get its {signal}",
            )
        return False

    def protocol(self, signal: str) -> tuple[str, object]:
        """The variable that decides, and its value or None."""
        return self._most_specific(signal, "PROTOCOL", CONNECTION["protocol"])

    def destination(self, signal: str, files_protocol: str | None) -> Layer:
        """The protocol and the endpoint, by the file's keys."""
        _, protocol = self.protocol(signal)
        parse: Parser = addresses.url
        if (protocol or files_protocol) == "grpc":
            _, insecure = self._most_specific(signal, "INSECURE", _BOOLEAN)
            parse = partial(addresses.grpc_url, insecure=bool(insecure))
        name, endpoint = self._most_specific(signal, "ENDPOINT", parse)
        key = "otlp.endpoint" if name == f"{_PREFIX}ENDPOINT" else f"otlp.{signal}.endpoint"
        return _given({"otlp.protocol": protocol, key: endpoint})

    def connection(self, signal: str) -> Layer:
        """The rest of a Target's fields."""
        name, timeout_s = self._most_specific(signal, "TIMEOUT", _timeout_s)
        # The Python SDK reads this one as seconds, against the specification.
        if isinstance(timeout_s, float) and timeout_s < _LEAST_LIKELY_TIMEOUT_S:
            self.warn(name, f"is in milliseconds, so a request has {timeout_s:g} s; raise it")
        fields = {"timeout_s": timeout_s}
        for key, parse in CONNECTION.items():
            if key not in ("endpoint", "protocol", "timeout_s"):
                fields[key] = self._most_specific(signal, key.upper(), parse)[1]
        return _given(fields)

    def interval_s(self, signal: str) -> float | None:
        return self.read(_SCHEDULES[signal][0], _seconds)

    def export_timeout_s(self, signal: str) -> float:
        return self.read(_SCHEDULES[signal][1], _timeout_s) or math.inf

    def metric_shape(self) -> Layer:
        return _given({key: self.read(name, parse) for key, (name, parse) in _METRIC_SHAPE.items()})

    def warn_of_unsupported(self, *, exporting: bool) -> None:
        """Says nothing of those that only an application can obey, such as OTEL_PROPAGATORS."""
        # Any of these may be why nothing is exported.
        for name in ("OTEL_CONFIG_FILE", "OTEL_EXPERIMENTAL_CONFIG_FILE"):
            if self.read(name, str):
                self.warn(name, "is not read by gputap; use OTEL_* or GPUTAP_CONFIG")
        for name in sorted(self._environment):
            option = name.removeprefix(_PREFIX)
            if option != name and option not in _OPTIONS and self._environment[name].strip():
                nearest = values.nearest(option, _OPTIONS)
                advice = f"; did you mean {_PREFIX}{nearest}?" if nearest else ""
                self.warn(name, f"is not read by gputap{advice}")
        if exporting:
            self.read("OTEL_RESOURCE_ATTRIBUTES", _check_pairs)
            if self.read("OTEL_ENTITIES", str):
                self.warn("OTEL_ENTITIES", "is not read by gputap; use OTEL_RESOURCE_ATTRIBUTES")

    def read(self, name: str, parse: Callable[[str], T]) -> T | None:
        text = self._environment.get(name, "").strip()
        try:
            return parse(text) if text else None
        except BadValueError as error:
            self.warn(name, f"is ignored: it {error}")
            return None

    def warn(self, name: str, message: str) -> None:
        if name not in self._warned:
            self._warned.add(name)
            logging.getLogger("gputap").warning("%s %s", name, message)

    def _most_specific(self, signal: str, option: str, parse: Parser) -> tuple[str, object]:
        for name in (f"{_PREFIX}{signal.upper()}_{option}", _PREFIX + option):
            if (value := self.read(name, parse)) is not None:
                break
        return name, value


def _given(layer: Layer) -> Layer:
    return {key: value for key, value in layer.items() if value is not None}


def _check_pairs(text: str) -> None:
    pairs = [entry.partition("=") for entry in text.split(",") if entry.strip()]
    if not all(key.strip() and equals for key, equals, _ in pairs):
        raise BadValueError("has an entry that is not key=value; write a comma in a value as %2C")


def _seconds(text: str) -> float:
    return _MILLISECONDS(text) / 1000


def _timeout_s(text: str) -> float:
    return _seconds(text) or math.inf
