"""The real Prometheus scrapes the real collector, which pushes the same to the real Collector."""

import re
from itertools import accumulate

import pytest
import trio

from telemetry.config import Settings
from telemetry.exporters.keeper import Forgetful
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.points import Exemplar
from telemetry.exporters.prometheus.listener import open_listener, url_of
from telemetry.exporters.prometheus.pages import serve_pages
from telemetry.exporters.prometheus.shelf import Shelf
from telemetry.exporters.self_watch import SelfWatch
from tests.export.batches import GPU, batch, busy_device, device, timed
from tests.serve.scraper import LAUNCHES, listening
from tests.support.commands import synthetic_program
from tests.testbed.collector import running_collector
from tests.testbed.programs import eventually
from tests.testbed.prometheus import running_prometheus, scraping, translated

AWKWARD = 'a"} 1\n# b\\", c="é\\'
JOB = "team/trainer"


def stored(prometheus, selector):
    result = prometheus.api("query", query=selector)["result"]
    return {series(each["metric"]): float(each["value"][1]) for each in result}


def series(labels):
    """Prometheus spells `le` in one way for a scrape and in another for OTLP."""
    return frozenset((key, float(text) if key == "le" else text) for key, text in labels.items())


def labels_of(holder):
    pairs = {each["key"]: next(iter(each["value"].values())) for each in holder["attributes"]}
    names = translated([("label", key) for key in pairs])
    return dict(zip(names, pairs.values(), strict=True))


def pushed(resource_metrics):
    """The series of an OTLP resource, by the specification and with the translator's names."""
    target = labels_of(resource_metrics["resource"])
    job = f"{target.pop('service_namespace')}/{target.pop('service_name')}"
    identity = {"job": job, "instance": target.pop("service_instance_id")}
    yield series(target | identity | {"__name__": "target_info"}), 1
    for metric in resource_metrics["scopeMetrics"][0]["metrics"]:
        (shape,) = metric.keys() & {"sum", "gauge", "histogram"}
        kind = {"sum": "counter" if metric[shape].get("isMonotonic") else "updown"}.get(
            shape, shape
        )
        (name,) = translated([(kind, metric["name"], metric["unit"])])
        for point in metric[shape]["dataPoints"]:
            labels = labels_of(point) | identity
            for ending, further, value in samples(point):
                yield series(labels | further | {"__name__": name + ending}), float(value)


def samples(point):
    if "bucketCounts" not in point:
        return [("", {}, point.get("asInt", point.get("asDouble")))]
    counts = accumulate(map(int, point["bucketCounts"]))
    buckets = zip([*point["explicitBounds"], "+Inf"], counts, strict=True)
    return [
        *(("_bucket", {"le": bound}, count) for bound, count in buckets),
        ("_sum", {}, point["sum"]),
        ("_count", {}, point["count"]),
    ]


def test_a_scrape_gives_the_series_and_values_that_were_pushed(gputap, tmp_path_factory):
    directory = tmp_path_factory.mktemp("backends")
    workload = synthetic_program(f"""
        launch(30, {AWKWARD.encode()!r}, 5000)
        launch(12, b"plain", 70_000)
    """)
    attributes = "service.namespace=team,service.name=trainer,k8s.pod.name=p%221,9lives=yes"
    with running_collector(directory) as otelcol:
        collector = listening(gputap, env={"OTEL_EXPORTER_OTLP_ENDPOINT": otelcol.http})
        config = scraping(collector.url.removeprefix("http://"))
        with running_prometheus(directory, config) as prometheus:
            gputap.finish(gputap.spawn(workload, env={"OTEL_RESOURCE_ATTRIBUTES": attributes}))
            assert "ended" in next(line for line in collector.stderr if "PID" in line)

            def difference():
                sent = [
                    each
                    for request in otelcol.requests("metrics")
                    for each in request["resourceMetrics"]
                    if "trainer" in str(each["resource"])
                ]
                expected = dict(pushed(sent[-1])) if sent else {}
                scraped = stored(prometheus, f'{{job="{JOB}"}}')
                return set(expected.items() ^ scraped.items()) if len(scraped) > 40 else None

            eventually(difference, set())
            assert sorted(prometheus.promql(LAUNCHES)) == [12, 30]


@pytest.mark.parametrize("protocol", ["PrometheusText0.0.4", "OpenMetricsText1.0.0"])
async def test_names_stay_text_and_exemplars_arrive_in_openmetrics(protocol, nursery, tmp_path):
    shelf = Shelf(Settings(), Forgetful(), print)
    shelf.put(batch(device(kernels={AWKWARD: timed(3, 30)}), name="odd"))
    busy = batch(busy_device())
    claims = {"job": "other", "__name__": "up", "a.b": "1", "a-b": "2", "note": AWKWARD}
    busy.process.resource.update(claims)
    shelf.put(busy)
    watch = SelfWatch({"service.name": "c", "service.instance.id": "c"}, None, 1.0)
    exemplar = Exemplar(0.0005, watch.vitals().time_ns, b"\xab" * 16, b"\xcd" * 8)
    shelf.add_exemplars("p", [(instruments.KERNEL_DURATION, GPU, exemplar)])

    def check(address):
        with running_prometheus(tmp_path, scraping(address, scrape_protocols=[protocol])) as store:
            odd = f'{LAUNCHES}{{job="odd"}}'
            eventually(lambda: store.promql(odd, "gputap_kernel_name"), {AWKWARD: 3})
            (target,) = store.api("query", query='target_info{job="p"}')["result"]
            assert (target["metric"]["a_b"], target["metric"]["note"]) == ("2;1", AWKWARD)
            return [
                (float(found["seriesLabels"]["le"]), each["labels"], float(each["value"]))
                for found in store.api("query_exemplars", query='{job="p"}')
                for each in found["exemplars"]
            ]

    with open_listener("127.0.0.1", 0) as listener:
        nursery.start_soon(serve_pages, listener, shelf, watch)
        found = await trio.to_thread.run_sync(check, re.sub(".*/", "", url_of(listener)))
    ids = {"trace_id": "ab" * 16, "span_id": "cd" * 8}
    assert found == ([(0.001, ids, 0.0005)] if "Open" in protocol else [])
