"""Keeps docs/metrics-and-spans.md true."""

import re
import time
from functools import partial
from pathlib import Path
from typing import get_args

import pytest
import trio
from msgspec.structs import replace

from telemetry.events import AllocationError, Direction, MemoryKind
from telemetry.exporters import visibility
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.points import ProcessPoints
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.native_hook.vocabulary import MEMORY_PROPERTIES
from tests.export import decode
from tests.export.batches import GPU, SECOND, batch, busy_device, exporting, until
from tests.export.every_span import every_trace
from tests.testbed.backends import eventually, running_backends

MANUAL = (Path(__file__).parents[2] / "docs/metrics-and-spans.md").read_text()
COLLECTIVES = frozenset(["gemm"])


def test_the_table_of_metrics_is_what_is_exported():
    rows = re.findall(r"(?m)^\| `(gputap\.\S+)` \| (.+?) \| `(\S+)` \| (?:(`.+?`) )?\|", MANUAL)
    exported = {}
    totals = batch(busy_device(), lost={"ring_full": 1}, collectives=COLLECTIVES)
    totals = replace(totals, cleared=(("stuck", GPU),))
    for point in ProcessPoints().update(totals):
        exported.setdefault(point.instrument, set()).update(point.attributes.keys() - {"hw.id"})
    assert sorted(rows) == sorted(
        (metric.name, metric.kind, metric.unit, ", ".join(f"`{key}`" for key in sorted(keys)))
        for metric, keys in exported.items()
    )
    defined = {v for v in vars(instruments).values() if isinstance(v, instruments.Instrument)}
    assert exported.keys() == defined


@pytest.mark.parametrize(
    ("attribute", "values"),
    [
        ("gputap.copy.direction", Direction),
        ("gputap.memory.kind", MemoryKind),
        ("error.type", AllocationError),
        ("gputap.hook.state", visibility.Status),
    ],
)
def test_each_attributes_values_are_listed(attribute, values):
    (row,) = re.findall(rf"(?m)^\| `{attribute}` \|(.*)", MANUAL)
    assert set(re.findall(r"`(\w+)`", row)) == set(get_args(values))


def test_every_property_of_memory_is_listed():
    assert [name for name in MEMORY_PROPERTIES.values() if f"`{name}`" not in MANUAL] == []


def test_the_attributes_of_spans_are_those_listed():
    spans = [span for trace in every_trace() for span in decode.spans(encode_trace(trace).body)]
    listed = set(re.findall(r"`(\w+\.[\w.]+)`", MANUAL.partition("## Spans")[2]))
    assert listed == {key for span in spans for key in decode.attributes(span)}


async def export_history(endpoint):
    """Six minutes of a half-busy process, and of one that is not traced."""
    started_ns = time.time_ns() - 361 * SECOND
    variables = {"OTEL_METRIC_EXPORT_INTERVAL": "0", "GPUTAP_SPANS": "off"}
    async with exporting(endpoint, **variables) as exporter:
        for age_s in range(60, 361, 60):
            at = partial(batch, at_s=age_s, started_ns=started_ns, collectives=COLLECTIVES)
            await exporter.send(at(replace(busy_device(age_s), oldest_age_ns=age_s * SECOND)))
            await exporter.send(at(name="blind", state="aside"))
            await until(lambda: not exporter.delivery.processes_pending)


def test_the_example_queries_give_the_right_answers(tmp_path):
    queries = re.findall(r"(?m)^# .*\n(\w.*[)\d])$", MANUAL)
    answers = [[0.5], [0.25], [1e-9, 0.5], [1], [14 * 360], [0.00099], [100], [7], [360], [1]]
    # Backends of its own, since the queries take in every process.
    with running_backends(tmp_path) as backends:
        trio.run(export_history, backends.otlp)
        for query, answer in zip(queries, answers, strict=True):
            eventually(lambda q=query: sorted(backends.promql(q)), pytest.approx(answer, rel=1e-3))
