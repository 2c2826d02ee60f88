"""Writes points in Prometheus's text format, or in OpenMetrics."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from telemetry.events import Histogram
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.prometheus import names

TEXT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
OPENMETRICS_TYPE = "application/openmetrics-text; version=1.0.0; charset=utf-8"

_TYPES = {"up-down counter": "gauge"}


class Source(Struct, frozen=True):
    """A process, the host or the collector."""

    resource: names.Resource
    points: list[Point]


def exposition(sources: Iterable[Source], *, openmetrics: bool) -> Iterator[str]:
    """In pieces of one point or less, so that the whole is never in memory."""
    targets: dict[str, names.Resource] = {}
    families: dict[Instrument, list[tuple[str, Point]]] = defaultdict(list)
    for source in sources:
        identity = _labels(names.identity_labels(source.resource)).removeprefix(",")
        targets[identity] = source.resource
        for point in source.points:
            families[point.instrument].append((identity, point))

    family, kind = ("target", "info") if openmetrics else ("target_info", "gauge")
    yield f"# HELP {family} Resource attributes\n# TYPE {family} {kind}\n"
    for identity, resource in targets.items():
        if labels := _labels(names.target_labels(resource)):
            yield f"target_info{{{identity}{labels}}} 1\n"
    for instrument, members in families.items():
        name = names.metric_name(instrument)
        yield _heading(instrument, name, openmetrics)
        for identity, point in members:
            labels = identity + _point_labels(point)
            if isinstance(point.value, Histogram):
                exemplars = _exemplars(point, point.value) if openmetrics else {}
                yield "".join(_histogram(name, labels, point.value, exemplars))
            else:
                yield f"{name}{{{labels}}} {point.value}\n"
    if openmetrics:
        yield "# EOF\n"


def _heading(instrument: Instrument, name: str, openmetrics: bool) -> str:
    if openmetrics and instrument.kind == "counter":
        name = name.removesuffix("_total")
    kind = _TYPES.get(instrument.kind, instrument.kind)
    heading = f"# HELP {name} {instrument.description}\n# TYPE {name} {kind}\n"
    unit = names.unit_word(instrument)
    if openmetrics and unit and name.endswith(unit):
        heading += f"# UNIT {name} {unit}\n"
    return heading


def _histogram(
    name: str, labels: str, histogram: Histogram, exemplars: Mapping[int, str]
) -> Iterator[str]:
    bounds = names.bound_labels(histogram.bounds_ns)
    so_far = 0
    for bucket, (bound, count) in enumerate(zip(bounds, histogram.counts, strict=True)):
        so_far += count
        yield f'{name}_bucket{{{labels},le="{bound}"}} {so_far}{exemplars.get(bucket, "")}\n'
    yield f"{name}_sum{{{labels}}} {histogram.sum_ns / 1e9}\n{name}_count{{{labels}}} {so_far}\n"


def _exemplars(point: Point, histogram: Histogram) -> dict[int, str]:
    """By bucket, what follows its count."""
    return {
        bisect_left(histogram.bounds_ns, round(each.value * 1e9)): (
            f' # {{trace_id="{each.trace_id.hex()}",span_id="{each.span_id.hex()}"}}'
            f" {each.value} {each.time_ns / 1e9:.3f}"
        )
        for each in point.exemplars
    }


def _point_labels(point: Point) -> str:
    return _labels(
        {names.label_name(key): names.label_value(value) for key, value in point.attributes.items()}
    )


def _labels(labels: Mapping[str, str]) -> str:
    """Each after a comma. To Prometheus, an empty label is an absent one."""
    return "".join([f',{name}="{_escaped(value)}"' for name, value in labels.items() if value])


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
