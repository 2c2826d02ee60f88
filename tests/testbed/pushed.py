"""Stores OTLP metrics as Prometheus's own receiver and Mimir's do, since we have neither.

The names are those of Prometheus's translator. The labels follow the specification's rules: `job`
and `instance` on each series, and the resource's other attributes on `target_info`.
"""

from collections import defaultdict
from functools import cache
from itertools import accumulate

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from tests.export.remote_write import float_sample, native_sample, write
from tests.testbed.prometheus import translated


def resources_of(requests):
    """From the requests that a Collector took."""
    return [each for sent in requests for each in ParseDict(sent, MetricsData()).resource_metrics]


def push(store, resources, *, suffixes, promoted, **added):
    """`promoted(label)` says whether a resource attribute goes on every series as well.

    The labels `added` go on all of them.
    """
    series = defaultdict(dict)
    for resource in resources:
        target = _labels(resource.resource.attributes)
        common = {label: value for label, value in target.items() if promoted(label)}
        job = filter(None, [target.pop("service_namespace", ""), target.pop("service_name")])
        identity = {"job": "/".join(job), "instance": target.pop("service_instance_id")} | added
        times = set()
        for metric in (metric for scope in resource.scope_metrics for metric in scope.metrics):
            kind = metric.WhichOneof("data")
            name = _name(metric, kind, suffixes)
            for point in getattr(metric, kind).data_points:
                times.add(time_ms := point.time_unix_nano // 10**6)
                labels = common | _labels(point.attributes) | identity
                for ending, more, sample in _samples(kind, point, time_ms):
                    series[_key(name + ending, labels | more)][time_ms] = sample
        series[_key("target_info", target | identity)][max(times)] = float_sample(1, max(times))
    write(store, {key: b"".join(at[time] for time in sorted(at)) for key, at in series.items()})


def _samples(kind, point, time_ms):
    if kind == "exponential_histogram":
        yield "", {}, native_sample(point)
    elif kind == "histogram":
        bounds = [*map(str, point.explicit_bounds), "+Inf"]
        for bound, count in zip(bounds, accumulate(point.bucket_counts), strict=True):
            yield "_bucket", {"le": bound}, float_sample(count, time_ms)
        yield "_count", {}, float_sample(point.count, time_ms)
        yield "_sum", {}, float_sample(point.sum, time_ms)
    else:
        yield "", {}, float_sample(getattr(point, point.WhichOneof("value")), time_ms)


def _name(metric, kind, suffixes):
    if not suffixes:
        return _translated("gauge", metric.name)
    if kind == "sum":
        kind = "counter" if metric.sum.is_monotonic else "updown"
    return _translated(kind.removeprefix("exponential_"), metric.name, metric.unit)


def _labels(attributes):
    values = {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
    return {
        _translated("label", key): str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in values.items()
    }


@cache
def _translated(*entry):
    return translated([entry])[0]


def _key(name, labels):
    return tuple(sorted({"__name__": name, **labels}.items()))
