"""Who holds a GPU idle: the finding, `status`, and the manual's queries in a real backend."""

import re
from pathlib import Path

import pytest

from telemetry.config import Settings
from telemetry.diagnosis.idle import IdleHolder
from telemetry.diagnosis.rule import Node
from telemetry.events import Memory, Work
from tests.export.batches import SECOND, batch, device
from tests.serve.scraper import listening
from tests.support.commands import synthetic_program
from tests.support.tracing import wait_for
from tests.testbed.backends import eventually, running_victoria
from tests.testbed.prometheus import running_prometheus, scraping

MANUAL = Path(__file__).parents[2] / "docs" / "diagnosing" / "idle.md"
GIB = 1 << 30


def holding(at_s, launches=1, live=GIB, gpu=None, **fields):
    memory = {"device": Memory(live, GIB, 1, 0, {})}
    gpu = device(kernels={"k": Work(launches)}, memory=memory, **gpu or {})
    return batch(gpu, at_s=at_s, **fields)


def idle_times(*batches):
    rule = IdleHolder(Settings(), Node())
    found = (next(rule.examine(each), None) for each in batches)
    return [finding and finding.evidence["gputap.idle.time"] for finding in found]


def test_the_lull_counts_from_the_last_launch_seen():
    batches = holding(1000), holding(1599), holding(1600), holding(1601, 2), holding(2301, 2)
    assert idle_times(*batches) == [None, None, 600, None, 700]


def test_a_process_that_never_launched_is_known_at_first_sight_unless_it_was_off():
    assert idle_times(holding(700, 0)) == [700]
    assert idle_times(holding(700, 0, traced_ns=600 * SECOND)) == [None]


@pytest.mark.parametrize(
    "change",
    [
        {"level": "off"},
        {"state": "untimed"},
        {"state": "no_kernels"},
        {"state": "aside"},
        {"traced_ns": 699 * SECOND},
        {"live": 0},
        {"gpu": {"oldest_age_ns": 600 * SECOND}},
        {"gpu": {"copies": {"host_to_device": Work(1)}}},
        {"gpu": {"graphs": {"g": Work(1)}}},
        {"gpu": {"fills": Work(1)}},
    ],
    ids=str,
)
def test_any_work_or_any_blindness_is_not_idleness(change):
    assert idle_times(holding(1), holding(700, **change)) == [None, None]


HALF_BUSY = """
    gpu.allocate(1, 1 << 30)
    while True:
        time.sleep(max(0, (due := boot_ns() // 10**8 * 10**8 + 10**8) - boot_ns()) / 1e9)
        launch(1, duration_ns=50_000_000)
"""
PODS = {
    "busy": HALF_BUSY,
    "done": "gpu.allocate(1, 2 << 30); launch(5); input()",
    "never": "gpu.allocate(1, 3 << 30); input()",
}


def check_queries(backend, *, joins):
    block = MANUAL.read_text().split("```promql")[1].partition("```")[0]
    queries = re.sub(r"\[\d+m]", "[4s]", block)
    if not joins:
        queries = re.sub(r".*target_info", "", queries)
    shares = pytest.approx([0, 0, 0.5], rel=0.5)
    answers = [shares, shares, [GIB, 2 * GIB, 3 * GIB], [2 * GIB, 3 * GIB], [1, 1]]
    for query, answer in zip(queries.split("# ")[1:], answers, strict=True):
        query = query.partition("\n")[2]
        eventually(lambda q=query: sorted(backend.promql(q)), answer)
        if "k8s_pod_name" in query:
            by_pod = backend.promql(query, "k8s_pod_name")
            assert by_pod.keys() == PODS.keys()
            assert by_pod["never"] in (0, 3 * GIB)


def test_an_idle_holder_is_a_zero_in_status_and_in_the_backends(gputap, tmp_path_factory, cleanup):
    directory = tmp_path_factory.mktemp("backends")
    victoria = cleanup.enter_context(running_victoria(directory))
    env = {
        "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{victoria.url}/opentelemetry/v1/metrics",
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        "GPUTAP_IDLE_AFTER_S": "2",
        "GPUTAP_PROFILE": "fleet",
    }
    config = scraping(listening(gputap, env=env).url.removeprefix("http://"))
    prometheus = cleanup.enter_context(running_prometheus(directory, config))
    for pod, body in PODS.items():
        attributes = f"k8s.namespace.name=team,k8s.pod.name={pod}"
        gputap.spawn(synthetic_program(body), env={"OTEL_RESOURCE_ATTRIBUTES": attributes})

    check_queries(victoria, joins=False)
    check_queries(prometheus, joins=True)

    def idle_bytes():
        rows = [(gpu, each["findings"]) for each in gputap.processes() for gpu in each["gpus"]]
        return sorted(
            gpu["memory_bytes"]
            for gpu, findings in rows
            if gpu["busy_share"] == 0 and [row["kind"] for row in findings] == ["idle_holder"]
        )

    wait_for(lambda: idle_bytes() == [2 * GIB, 3 * GIB])
    status = gputap("status").stdout
    assert re.search(r" 0%\s+3.00 GiB", status), status
