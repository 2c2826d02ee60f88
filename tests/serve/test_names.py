"""The text of a scrape, held against Prometheus's own translator and linter."""

import re
import time

import trio

from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.otlp.encode_metrics import Origin, encode_points
from telemetry.exporters.prometheus import names
from telemetry.exporters.prometheus.text import Source
from tests.export.delivering import deliver
from tests.serve.everything import all_points
from tests.serve.scraper import text_of
from tests.testbed.backends import eventually, running_victoria
from tests.testbed.prometheus import promtool, translated

RESOURCE = {"service.name": "s", "service.instance.id": "i", "host.name": "h"}


def test_no_metric_escapes_these_tests():
    defined = {each for each in vars(instruments).values() if isinstance(each, Instrument)}
    assert defined - {point.instrument for point in all_points()} == set()


def test_every_metric_has_the_name_that_prometheus_would_give_it():
    metrics = list({point.instrument for point in all_points()})
    kinds = {"up-down counter": "updown"}
    entries = [(kinds.get(each.kind, each.kind), each.name, each.unit) for each in metrics]
    assert [names.metric_name(each) for each in metrics] == translated(entries)
    assert len(set(translated(entries))) == len(metrics)


def test_every_label_has_the_name_that_prometheus_would_give_it():
    keys = [*{key for point in all_points() for key in point.attributes}]
    keys += ["9lives", "a-b/c:d", "naïve", "k8s.pod.name"]
    assert [names.label_name(key) for key in keys] == translated([("label", key) for key in keys])
    # For these, the server's defaults are not its library's.
    assert [names.label_name(key) for key in ("_a", "__a", "a..b")] == ["key_a", "__a", "a__b"]


def test_the_linter_objects_only_to_the_word_counter_in_the_hardware_counters():
    points = all_points()
    usual = [point for point in points if ".kernel.counter" not in point.instrument.name]
    assert promtool("check", "metrics", text=text_of([Source(RESOURCE, usual)])) == (0, "")
    _, said = promtool("check", "metrics", text=text_of([Source(RESOURCE, points)]))
    assert said.splitlines() == [
        f"gputap_kernel_counter{ending} metric name should not include type 'counter'"
        for ending in ("_samples_total", "_total")
    ]


def test_victoriametrics_gives_the_same_names_and_the_resource_as_labels(tmp_path):
    points, now_ns = all_points(), time.time_ns()
    parts = list(encode_points(Origin("i", RESOURCE, now_ns - 10**10, now_ns - 10**9), points))
    scraped = set(re.findall(r"(?m)^(\w+){", text_of([Source(RESOURCE, points)])))
    with running_victoria(tmp_path) as store:
        assert trio.run(deliver, f"{store.url}/opentelemetry", parts) == 0
        selector = '{service_name="s", service_instance_id="i", host_name="h", job="", instance=""}'
        eventually(lambda: set(store.promql(selector, "__name__")), scraped - {"target_info"})
