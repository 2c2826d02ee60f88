"""Encodes points through the SDK's data model and encoder."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.sdk.metrics import export as sdk
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from telemetry.device_gauges import HostGauges
from telemetry.events import Batch, Histogram
from telemetry.exporters.gauge_points import gauge_points
from telemetry.exporters.instruments import Instrument
from telemetry.exporters.otlp import wire
from telemetry.exporters.otlp.wire import Part, clamp
from telemetry.exporters.points import Attributes, Point

_CUMULATIVE = sdk.AggregationTemporality.CUMULATIVE
_SCOPE = InstrumentationScope(wire.SCOPE_NAME, wire.SCOPE_VERSION)


class _Origin(Struct, frozen=True):
    instance_id: str  # Empty for the host.
    resource: dict[str, str | int]
    started_ns: int
    time_ns: int


def encode_points(batch: Batch, points: list[Point]) -> Iterator[Part]:
    """Gives parts that each fit in a request."""
    process = batch.process
    origin = _Origin(process.instance_id, process.resource, process.started_ns, batch.time_ns)
    return _encode(origin, points)


def encode_gauges(host: HostGauges) -> Iterator[Part]:
    if points := [point for gpu in host.gpus for point in gauge_points(gpu)]:
        yield from _encode(_Origin("", host.resource, host.started_ns, host.time_ns), points)


def _encode(origin: _Origin, points: list[Point]) -> Iterator[Part]:
    if len(points) <= wire.MAX_REQUEST_ITEMS:
        body = encode_metrics(_metrics_data(origin, points)).SerializeToString()
        if len(body) <= wire.MAX_REQUEST_BYTES or len(points) == 1:
            yield Part(origin.instance_id, len(points), body)
            return
    half = len(points) // 2
    yield from _encode(origin, points[:half])
    yield from _encode(origin, points[half:])


def _metrics_data(origin: _Origin, points: list[Point]) -> sdk.MetricsData:
    grouped: dict[Instrument, list[Point]] = defaultdict(list)
    for point in points:
        grouped[point.instrument].append(point)
    start_ns = clamp(origin.started_ns)
    time_ns = max(clamp(origin.time_ns), start_ns)
    metrics = [_metric(instrument, own, start_ns, time_ns) for instrument, own in grouped.items()]
    resource = Resource(
        {
            key: clamp(value) if isinstance(value, int) else value
            for key, value in origin.resource.items()
        }
    )
    return sdk.MetricsData(
        [sdk.ResourceMetrics(resource, [sdk.ScopeMetrics(_SCOPE, metrics, "")], "")]
    )


def _metric(instrument: Instrument, points: list[Point], start_ns: int, time_ns: int) -> sdk.Metric:
    numbers, histograms = [], []
    for point in points:
        value = clamp(point.value) if isinstance(point.value, int) else point.value
        if isinstance(value, Histogram):
            histograms.append(_histogram_point(point.attributes, value, start_ns, time_ns))
        else:
            numbers.append(sdk.NumberDataPoint(point.attributes, start_ns, time_ns, value))
    data: sdk.Histogram | sdk.Gauge | sdk.Sum
    if instrument.kind == "histogram":
        data = sdk.Histogram(histograms, _CUMULATIVE)
    elif instrument.kind == "gauge":
        data = sdk.Gauge(numbers)
    else:
        data = sdk.Sum(numbers, _CUMULATIVE, is_monotonic=instrument.kind == "counter")
    return sdk.Metric(instrument.name, instrument.description, instrument.unit, data)


def _histogram_point(
    attributes: Attributes, histogram: Histogram, start_ns: int, time_ns: int
) -> sdk.HistogramDataPoint:
    # Their sum must fit too.
    counts = [min(count, wire.INT64_MAX // len(histogram.counts)) for count in histogram.counts]
    return sdk.HistogramDataPoint(
        attributes,
        start_ns,
        time_ns,
        count=sum(counts),
        sum=histogram.sum_ns / 1e9,
        bucket_counts=counts,
        explicit_bounds=[bound / 1e9 for bound in histogram.bounds_ns],
        min=None,
        max=None,
    )
