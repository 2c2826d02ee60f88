"""Exponential histograms, and the exemplars that lead from a bucket to a span."""

import json
import time
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from telemetry.events import Exponential, Histogram
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.otlp.encode_metrics import Origin, encode_points
from tests.export import decode
from tests.export.batches import START_NS, batch, busy_device, exporting, launch, until
from tests.export.receiver import Reply, from_json
from tests.export.remote_write import write_histogram
from tests.support.commands import synthetic_program
from tests.testbed.backends import eventually, get
from tests.testbed.prometheus import running_prometheus

DURATION = "gputap.kernel.duration"
NAME = "gputap_kernel_duration_seconds"


def points_of(name, bodies):
    metrics = (metric for body in bodies for metric in decode.metrics(body))
    return [point for metric in metrics if metric.name == name for point in decode.points(metric)]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(st.integers(-240, 279), st.integers(1, 2**40)), st.integers(0, 9))
def test_a_wide_range_loses_scale_but_every_sample_stays_in_its_bucket(counts, zeros):
    histogram = Histogram((1,), (0, 0), 0, Exponential(3, zeros, counts, 5e9))
    points = [Point(instruments.KERNEL_DURATION, {}, histogram)]
    (part,) = encode_points(Origin.of(batch()), points, exponential=True)
    (point,) = points_of(DURATION, [part.body])
    buckets, base = point.positive.bucket_counts, 2**2**-point.scale
    assert (point.count, point.zero_count, point.sum) == (sum(counts.values()) + zeros, zeros, 5)
    assert len(buckets) <= 160
    assert point.scale == 3 or len(buckets) > 80
    middles = {2 ** ((index + 0.5) / 8): count for index, count in counts.items()}
    for index, count in enumerate(buckets, start=point.positive.offset):
        inside = (n for value, n in middles.items() if base**index < value <= base ** (index + 1))
        assert count == sum(inside)


async def export_two_kernels(receiver, **variables):
    events = [launch(5000), launch(9000), launch(7 * 10**6), launch(10**8, kind="copy")]
    async with exporting(receiver.url, GPUTAP_SPANS="all", **variables) as exporter:
        await exporter.send(batch(busy_device(), events=events))
        await until(lambda: exporter.delivery.spans_sent + exporter.delivery.spans_lost)
        await exporter.send(batch(busy_device(2), at_s=2, ended=True))
    return points_of(DURATION, receiver.accepted("metrics"))


async def test_each_bucket_points_once_at_its_slowest_exported_kernel(receiver):
    points = await export_two_kernels(receiver)
    spans = [span for body in receiver.accepted("traces") for span in decode.spans(body)]
    ends = {(span.trace_id, span.span_id): span.end_time_unix_nano for span in spans}
    exemplars = [exemplar for point in points for exemplar in point.exemplars]
    assert [exemplar.as_double for exemplar in exemplars] == [9e-6, 7e-3]
    for each in exemplars:
        assert ends[each.trace_id, each.span_id] == each.time_unix_nano > START_NS


@pytest.mark.parametrize(
    ("reply", "variables"),
    [
        (Reply(400), {}),
        (Reply(), {"OTEL_METRICS_EXEMPLAR_FILTER": "always_off"}),
    ],
)
async def test_no_exemplar_points_at_a_refused_span_or_goes_unasked(receiver, reply, variables):
    receiver.default["traces"] = reply
    points = await export_two_kernels(receiver, **variables)
    assert points
    assert not any(point.exemplars for point in points)


def test_prometheus_has_true_quantiles_and_its_slow_exemplar_is_in_jaeger(
    backends, gputap, tmp_path
):
    service = f"test-{uuid.uuid4()}"
    variables = {
        "OTEL_SERVICE_NAME": service,
        "OTEL_EXPORTER_OTLP_ENDPOINT": backends.otlp,
        "OTEL_BSP_SCHEDULE_DELAY": "1000",
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        "OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION": (
            "base2_exponential_bucket_histogram"
        ),
    }
    # Under explicit buckets, the first two would share one.
    work = 'launch(600, b"a", 12_000); launch(399, b"b", 27_000); launch(1, b"slow", 40_000_000)'
    run = gputap.start_run(synthetic_program(f"{work}; input()"), "--level", "full", env=variables)

    def sent():
        texts = map(json.dumps, backends.collector.requests("metrics"))
        return points_of(
            DURATION, [from_json("metrics", each) for each in texts if service in each]
        )

    # An exemplar follows the answer for its span, which a last export would not wait long for.
    eventually(lambda: any(each.as_double > 0.03 for point in sent() for each in point.exemplars))
    eventually(lambda: "slow" in [span["operationName"] for span in backends.spans(service)])
    assert gputap.finish(run, "\n").returncode == 0
    points = sent()

    with running_prometheus(tmp_path / "prometheus", {}) as prometheus:
        for point in points:
            write_histogram(prometheus, NAME, point)
        assert prometheus.promql(f"histogram_count({NAME})") == [1000]
        for quantile, seconds in ((0.5, 12e-6), (0.9, 27e-6), (1, 0.04)):
            found = prometheus.promql(f"histogram_quantile({quantile}, {NAME})")
            assert found == [pytest.approx(seconds, rel=2 ** (1 / 8) - 1)]
        (series,) = prometheus.api("query_exemplars", query=NAME, start=0, end=time.time())
    ids = max(series["exemplars"], key=lambda exemplar: float(exemplar["value"]))["labels"]

    (trace,) = json.loads(get(f"{backends.jaeger}/api/traces/{ids['trace_id']}"))["data"]
    (span,) = (span for span in trace["spans"] if span["spanID"] == ids["span_id"])
    assert (span["operationName"], span["duration"]) == ("slow", 40_000)
    count = f'{NAME}_count{{service_name="{service}"}}'
    eventually(lambda: backends.promql(count), [1000])
