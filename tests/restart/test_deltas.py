"""Delta metrics from real collectors that are killed, as the real Collector takes them."""

import json

from telemetry.collector.directory import segment_paths
from tests.export.books import Books
from tests.export.receiver import from_json
from tests.restart.test_real_restarts import FULL, SHIFTING
from tests.support.commands import synthetic_program
from tests.support.tracing import wait_for
from tests.testbed.collector import running_collector


def test_through_kills_intervals_tile_and_deltas_add_up(gputap, cleanup, tmp_path_factory):
    backend = cleanup.enter_context(running_collector(tmp_path_factory.mktemp("backend")))
    exporting = {
        "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{backend.http}/v1/metrics",
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "delta",
        "OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION": (
            "base2_exponential_bucket_histogram"
        ),
    }

    def exports():
        texts = map(json.dumps, backend.requests("metrics"))
        return [text for text in texts if "gputap.kernel.launches" in text]

    workload = gputap.spawn(synthetic_program(SHIFTING), FULL)
    for _ in range(3):
        before = len(exports())
        collector = gputap.collector(env=exporting)
        wait_for(lambda n=before: len(exports()) >= n + 2, timeout=60)
        collector.kill()
        collector.wait()
    launched = int(gputap.finish(workload, "\n").stdout)
    gputap.collector(env=exporting)
    wait_for(lambda: not segment_paths(gputap.directory), timeout=60)

    books = Books(from_json("metrics", text) for text in exports())
    assert "exponentialHistogram" in exports()[-1]
    assert books.total("gputap.kernel.launches") == launched
    assert books.total("gputap.kernel.duration") == books.total("gputap.kernel.timed") > 0
