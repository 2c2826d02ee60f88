"""Encodes points straight to the bytes of an ExportMetricsServiceRequest.

The numbers of fields are those of OTLP's metrics.proto.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from telemetry.events import Batch, Exponential, Histogram
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.metrics.points import Exemplar, Point
from telemetry.exporters.otlp import key_values, wire
from telemetry.exporters.otlp.wire import INT64_MAX, Part, clamp
from telemetry.protobuf import delimited, fixed64_tag, integer, text, varint

# The SDKs' default, which backends take for granted.
MAX_EXPONENTIAL_BUCKETS = 160

_DELTA, _CUMULATIVE = 1, 2
_FIXED, _DOUBLE = struct.Struct("<cQ"), struct.Struct("<cd")
_TAGS = [fixed64_tag(field) for field in range(8)]


class Origin(Struct, frozen=True):
    """Whose points they are, and as of when."""

    instance_id: str  # Empty for the host or the collector.
    resource: dict[str, str | int]
    started_ns: int
    time_ns: int

    @classmethod
    def of(cls, batch: Batch, later_ns: int = 0) -> "Origin":
        process, time_ns = batch.process, batch.time_ns + later_ns
        return cls(process.instance_id, process.resource, process.started_ns, time_ns)


def encode_points(
    origin: Origin, points: list[Point], *, delta: bool = False, exponential: bool = False
) -> Iterator[Part]:
    """Gives parts that each fit in a request, and that divide the points in order."""
    if len(points) <= wire.MAX_REQUEST_ITEMS:
        body = _request(origin, points, delta, exponential)
        if len(body) <= wire.MAX_REQUEST_BYTES or len(points) == 1:
            yield Part(origin.instance_id, len(points), body)
            return
    for half in (points[: len(points) // 2], points[len(points) // 2 :]):
        yield from encode_points(origin, half, delta=delta, exponential=exponential)


def _request(origin: Origin, points: list[Point], delta: bool, exponential: bool) -> bytes:
    time_ns = clamp(origin.time_ns)
    encoded: dict[tuple[Instrument, bool], list[bytes]] = defaultdict(list)
    for point in points:
        start_ns = min(clamp(point.start_ns or origin.started_ns), time_ns)
        fields, value = (
            _FIXED.pack(_TAGS[2], start_ns) + _FIXED.pack(_TAGS[3], time_ns),
            point.value,
        )
        fine = value.exponential if exponential and isinstance(value, Histogram) else None
        if fine:
            fields += _attributes(1, point) + _exponential(fine) + _exemplars(11, point)
        elif isinstance(value, Histogram):
            fields += _attributes(9, point) + _explicit(value) + _exemplars(8, point)
        elif isinstance(value, int):
            fields += _attributes(7, point) + _FIXED.pack(_TAGS[6], clamp(value))
        else:
            fields += _attributes(7, point) + _DOUBLE.pack(_TAGS[4], value)
        encoded[point.instrument, fine is not None].append(delimited(1, fields))
    metrics = b"".join(_metric(*kind, b"".join(own), delta) for kind, own in encoded.items())
    resource = delimited(1, key_values.attributes(1, origin.resource))
    return delimited(1, resource + delimited(2, wire.SCOPE + metrics))


def _metric(instrument: Instrument, exponential: bool, points: bytes, delta: bool) -> bytes:
    temporality = integer(2, _DELTA if delta and instrument.accumulates else _CUMULATIVE)
    if instrument.kind == "gauge":
        data = delimited(5, points)
    elif instrument.kind == "histogram":
        data = delimited(10 if exponential else 9, points + temporality)
    else:
        data = delimited(7, points + temporality + integer(3, instrument.kind == "counter"))
    head = text(1, instrument.name) + text(2, instrument.description) + text(3, instrument.unit)
    return delimited(2, head + data)


def _attributes(field: int, point: Point) -> bytes:
    return b"".join([_attribute(field, key, value) for key, value in point.attributes.items()])


@lru_cache(maxsize=1024)
def _attribute(field: int, key: str, value: str | bool) -> bytes:
    return key_values.attribute(field, key, value)


def _count_and_sum(count: int, sum_ns: float) -> bytes:
    return _FIXED.pack(_TAGS[4], count) + _DOUBLE.pack(_TAGS[5], sum_ns / 1e9)


def _explicit(histogram: Histogram) -> bytes:
    # Their sum must fit too.
    counts = [min(count, INT64_MAX // len(histogram.counts)) for count in histogram.counts]
    bounds = [bound / 1e9 for bound in histogram.bounds_ns]
    return (
        _count_and_sum(sum(counts), histogram.sum_ns)
        + delimited(6, struct.pack(f"<{len(counts)}Q", *counts))
        + delimited(7, struct.pack(f"<{len(bounds)}d", *bounds))
    )


def _exponential(histogram: Exponential) -> bytes:
    first, last = min(histogram.counts, default=0), max(histogram.counts, default=-1)
    # A step down in scale joins each pair of buckets, so the counts stay exact.
    steps = 0
    while (last >> steps) - (first >> steps) >= MAX_EXPONENTIAL_BUCKETS:
        steps += 1
    joined: Counter[int] = Counter()
    for index, count in histogram.counts.items():
        joined[index >> steps] += count
    most = INT64_MAX // (MAX_EXPONENTIAL_BUCKETS + 1)
    counts = [min(joined[index], most) for index in range(first >> steps, (last >> steps) + 1)]
    zeros = min(histogram.zeros, most)
    buckets = _signed(1, first >> steps) + delimited(2, b"".join(map(varint, counts)))
    return (
        _count_and_sum(zeros + sum(counts), histogram.sum_ns)
        + _signed(6, histogram.scale - steps)
        + _FIXED.pack(_TAGS[7], zeros)
        + delimited(8, buckets)
    )


def _signed(field: int, value: int) -> bytes:
    return integer(field, value << 1 ^ value >> 31)


def _exemplars(field: int, point: Point) -> bytes:
    return b"".join(delimited(field, _exemplar(exemplar)) for exemplar in point.exemplars)


def _exemplar(exemplar: Exemplar) -> bytes:
    return (
        _FIXED.pack(_TAGS[2], clamp(exemplar.time_ns))
        + _DOUBLE.pack(_TAGS[3], exemplar.value)
        + delimited(4, exemplar.span_id)
        + delimited(5, exemplar.trace_id)
    )
