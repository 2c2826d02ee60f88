"""The names and labels that Prometheus gives to what it receives over OTLP."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from telemetry.exporters.metrics.instruments import Instrument

_UNIT_WORDS = {"s": "seconds", "By": "bytes", "W": "watts", "J": "joules", "Cel": "celsius"}
_IDENTIFYING = ("service.namespace", "service.name", "service.instance.id")
# A workload chooses its attributes' names, and Prometheus has its own use for these.
_RESERVED = ("job", "instance", "__name__", "__type__", "__unit__")
_NOT_ALLOWED = re.compile(r"[^a-zA-Z0-9]")

Resource = Mapping[str, str | int]


@cache
def unit_word(instrument: Instrument) -> str:
    """Empty for a count."""
    if instrument.unit == "1":
        return "ratio" if instrument.kind == "gauge" else ""
    return "" if instrument.unit.startswith("{") else _UNIT_WORDS[instrument.unit]


@cache
def metric_name(instrument: Instrument) -> str:
    words = _NOT_ALLOWED.split(instrument.name)
    if (unit := unit_word(instrument)) and unit not in words:
        words.append(unit)
    if instrument.kind == "counter":
        words.append("total")
    return "_".join(words)


@lru_cache(maxsize=256)
def label_name(key: str) -> str:
    name = _NOT_ALLOWED.sub("_", key)
    if name[0].isdigit():
        return f"key_{name}"
    return f"key{name}" if name[0] == "_" and not name.startswith("__") else name


def label_value(value: str | int) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


@lru_cache(maxsize=16)
def bound_labels(bounds_ns: tuple[int, ...]) -> tuple[str, ...]:
    return *(f"{ns / 1e9:.9f}".rstrip("0").rstrip(".") for ns in bounds_ns), "+Inf"


def identity_labels(resource: Resource) -> dict[str, str]:
    """Those that every series of this resource has."""
    namespace, name, instance = (resource.get(key) for key in _IDENTIFYING)
    job = name if namespace is None else f"{namespace}/{name}"
    return {"job": str(job), "instance": str(instance)}


def target_labels(resource: Resource) -> dict[str, str]:
    """The further labels of target_info. Attributes that come to one name share it."""
    values: dict[str, list[str]] = {}
    for key in sorted(resource):
        if key and key not in _IDENTIFYING and label_name(key) not in _RESERVED:
            values.setdefault(label_name(key), []).append(label_value(resource[key]))
    return {name: ";".join(each) for name, each in values.items()}
