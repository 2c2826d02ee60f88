"""Keeps docs/monitoring.md true."""

import json
import re
from pathlib import Path

from opentelemetry.semconv._incubating.metrics import otel_metrics, process_metrics

from telemetry.exporters import vitals
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.prometheus import names
from tests.serve.everything import all_points, own_points
from tests.testbed.prometheus import promtool

MANUAL = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
OWN = [each for each in vars(vitals).values() if isinstance(each, Instrument)]


def test_the_table_is_what_is_exported():
    rows = re.findall(r"(?m)^\| `(\S+)` \| ([a-z -]+) \| `(\S+)` \| (?:(`.+?`) )?\|", MANUAL)
    exported = {}
    for point in own_points():
        exported.setdefault(point.instrument, set()).update(point.attributes)
    assert sorted(rows) == sorted(
        (metric.name, metric.kind, metric.unit, ", ".join(f"`{key}`" for key in sorted(keys)))
        for metric, keys in exported.items()
    )
    assert exported.keys() == set(OWN)


def test_the_names_that_are_not_ours_are_in_the_semantic_conventions():
    conventions = [*vars(otel_metrics).values(), *vars(process_metrics).values()]
    borrowed = [metric.name for metric in OWN if not metric.name.startswith("gputap.")]
    assert [name for name in borrowed if name not in conventions] == []


def test_prometheus_takes_the_examples_and_their_names_exist(tmp_path):
    config, rules = tmp_path / "config.yaml", tmp_path / "rules.yaml"
    config.write_text(re.search(r"(?s)scrape_configs:.*?(?=```)", MANUAL)[0])
    queries = re.findall(r"(?m)^# .*\n(\w.*[)\d])$", MANUAL)
    group = {"name": "g", "rules": [{"alert": "A", "expr": query} for query in queries]}
    rules.write_text(json.dumps({"groups": [group]}))
    assert promtool("check", "config", config)[0] == 0
    assert "SUCCESS: 3 rules" in promtool("check", "rules", "--lint=none", rules)[1]

    known = {names.metric_name(point.instrument) for point in all_points()}
    known |= {names.label_name(key) for point in all_points() for key in point.attributes}
    assert set(re.findall(r"\b(?:gputap|process)_\w+", MANUAL)) <= known
