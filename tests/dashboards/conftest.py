"""The scene is played once. Its metrics then go to a store of each kind."""

import time
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from helm.monitoring.files import RULES
from tests.dashboards import scene
from tests.gauges.drivers import StubNvml
from tests.support.commands import Commands
from tests.testbed.backends import Victoria, running_victoria
from tests.testbed.collector import running_collector
from tests.testbed.programs import eventually
from tests.testbed.prometheus import running_prometheus, scraping
from tests.testbed.pushed import push, resources_of

_SOME = {"service_instance_id", "service_name", "k8s_namespace_name", "k8s_pod_name", "host_name"}
_PROMOTED = {"none": lambda _: False, "some": _SOME.__contains__, "all": lambda _: True}
# The program, and each way in which the metrics are written to it.
_PUSHED = {
    f"{program}-{names}-{promoted}-promoted": (program, [(names == "suffixes", promoted)])
    for program in ("prometheus", "victoria")
    for names in ("suffixes", "bare")
    for promoted in ("none", "all")
} | {"prometheus-thrice": ("prometheus", [(True, "none"), (False, "none"), (True, "some")])}

# Between them, these have each program, each kind of name and each extreme of promotion.
_QUICK = ("prometheus-suffixes-none-promoted", "victoria-bare-all-promoted", "prometheus-thrice")
_OTHERS = [pytest.param(name, marks=pytest.mark.slow) for name in _PUSHED if name not in _QUICK]


class Store(NamedTuple):
    url: str
    at: int
    exponential: bool  # A scrape has none, and VictoriaMetrics takes them only over OTLP.


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The stores that watched the scene, and what was pushed."""
    folder = tmp_path_factory.mktemp("scene")
    with ExitStack() as stores:
        victoria = stores.enter_context(running_victoria(folder))
        with ExitStack() as processes, pytest.MonkeyPatch.context() as patch:
            nvml = StubNvml(folder / "nvml", patch).variables
            patch.undo()
            to_victoria = {"endpoint": f"{victoria.url}/opentelemetry"}
            forward = {"metrics": ("otlp_http", to_victoria)}
            collector = processes.enter_context(running_collector(folder, forward=forward))
            gputap = Commands(tmp_path_factory.mktemp("segments"), processes)
            addresses, paused = scene.play(gputap, collector.http, nvml)
            scraper = stores.enter_context(running_prometheus(folder, _scraping_twice(addresses)))
            _see_out(gputap, scraper, paused)
            time.sleep(1 - time.time() % 1)  # So that all of that is before a whole second.
            at = int(time.time())
            resources = resources_of(collector.requests("metrics"))
        _settle(victoria, at)
        yield Store(victoria.url, at, True), Store(scraper.url, at, False), resources


@pytest.fixture(scope="module", params=["scraped-twice", "victoria-otlp", *_QUICK, *_OTHERS])
def store(request, played, tmp_path_factory):
    victoria, scraper, resources = played
    if request.param not in _PUSHED:
        yield scraper if request.param == "scraped-twice" else victoria
        return
    program, ways = _PUSHED[request.param]
    folder = tmp_path_factory.mktemp(program)
    with (
        running_victoria(folder) if program == "victoria" else running_prometheus(folder, {}) as to
    ):
        for copy, (suffixes, promoted) in enumerate(ways):
            push(to, resources, suffixes=suffixes, promoted=_PROMOTED[promoted], copy=str(copy))
        _settle(to, victoria.at)
        yield Store(to.url, victoria.at, program == "prometheus")


def _scraping_twice(addresses):
    """With the labels that a PodMonitor adds, as if each collector's pod had been replaced."""
    targets = [
        {"targets": addresses, "labels": {"namespace": "gputap", "pod": pod}} for pod in "ab"
    ]
    config = scraping(addresses[0], static_configs=targets) | {"rule_files": [str(RULES)]}
    config["global"]["evaluation_interval"] = "2s"
    return config


def _see_out(gputap, scraper, paused):
    def found(query, count):
        eventually(lambda: len(scraper.promql(query)), count, timeout_s=45)

    kinds = 'gputap_finding_kind=~"stuck|out_of_memory|idle_holder|straggler"'
    found(f"group by (gputap_finding_kind) (gputap_finding_severity{{{kinds}}} > 0)", 4)
    found("group by (instance) (count_over_time(gputap_traced_time_seconds_total[5m]) > 3)", 12)
    assert gputap("level", "off", paused.pid).returncode == 0
    off = 'gputap_hook_status{gputap_hook_state="off"}'
    found(f"group(sum_over_time({off}[5m]) > 3)", 1)
    # The rules are evaluated at a pace of their own.
    found('ALERTS{alertname="GpuProcessStuck",alertstate="firing"}', 1)
    found("job_rank:gputap_collective_time:share", 3)


def _settle(store, at):
    """VictoriaMetrics takes a moment to show new series."""
    if isinstance(store, Victoria):
        eventually(lambda: bool(store.api("query", query="gputap_hook_status", time=at)["result"]))
