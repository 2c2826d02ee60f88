"""Hands samples, and OTLP's exponential histograms, to a Prometheus that has no OTLP receiver.

It does what the specification's rules for Prometheus say: the numbers go over as they are, but for
the buckets' indexes, which there are one higher.
"""

import struct
from itertools import pairwise
from urllib.request import ProxyHandler, Request, build_opener

from telemetry.protobuf import delimited, fixed64_tag, integer, text, varint


def write_histogram(prometheus, name, point):
    exemplars = b"".join(delimited(3, _exemplar(each)) for each in point.exemplars)
    write(prometheus, {(("__name__", name),): native_sample(point) + exemplars})


def float_sample(value, time_ms):
    return delimited(2, _double(1, value) + integer(2, time_ms))


def native_sample(point):
    return delimited(4, _histogram(point))


def write(prometheus, series):
    """`series` has the samples, joined, for each sorted tuple of labels."""
    message = b"".join(
        delimited(1, b"".join(_label(*label) for label in labels) + samples)
        for labels, samples in series.items()
    )
    # Snappy, with everything in one literal.
    body = varint(len(message)) + struct.pack("<BI", 63 << 2, len(message) - 1) + message
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
    request = Request(f"{prometheus.url}/api/v1/write", body, headers)
    build_opener(ProxyHandler({})).open(request, timeout=10).close()


def _histogram(point):
    counts = point.positive.bucket_counts
    steps = b"".join(varint(_zigzag(b - a)) for a, b in pairwise([0, *counts]))
    return (
        integer(1, point.count)
        + _double(3, point.sum)
        + integer(4, _zigzag(point.scale))
        + integer(6, point.zero_count)
        + delimited(11, integer(1, _zigzag(point.positive.offset + 1)) + integer(2, len(counts)))
        + delimited(12, steps)
        + integer(15, point.time_unix_nano // 10**6)
    )


def _exemplar(exemplar):
    ids = _label("span_id", exemplar.span_id.hex()) + _label("trace_id", exemplar.trace_id.hex())
    return ids + _double(2, exemplar.as_double) + integer(3, exemplar.time_unix_nano // 10**6)


def _label(name, value):
    return delimited(1, text(1, name) + text(2, value))


def _double(field, value):
    return fixed64_tag(field) + struct.pack("<d", value)


def _zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1
