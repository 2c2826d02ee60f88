"""The examples in configs/, given to the real programs with only their addresses changed."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from tests.support.commands import synth, synthetic_program
from tests.testbed.backends import running_victoria
from tests.testbed.collector import SIGNALS, Collector, running_collector, self_signed
from tests.testbed.programs import eventually, free_addresses, running
from tests.testbed.prometheus import promtool, running_prometheus

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "configs"
LAUNCHES = "sum(gputap_kernel_launches_total)"


@pytest.fixture
def example(tmp_path):
    def copy(name, address):
        """Whatever the example sends to or listens at on localhost is at `address` in the copy."""
        path = tmp_path / name.replace("/", "-")
        path.write_text(re.sub(r"localhost:\d+", address, (CONFIGS / name).read_text()))
        return path

    return copy


def running_example(name, directory, address, **environment):
    # A Collector's own metrics are served at a fixed port.
    arguments = [f"--config={CONFIGS / name}", "--set=service.telemetry.metrics.level=none"]
    return running("otelcol", arguments, directory, [address], environment)


def test_a_run_passes_agent_and_gateway_even_if_the_gateway_is_late(
    gputap, example, cleanup, tmp_path_factory
):
    stores, agent, gateway = map(tmp_path_factory.mktemp, ("stores", "agent", "gateway"))
    victoria = cleanup.enter_context(running_victoria(stores))
    sink = cleanup.enter_context(running_collector(stores))
    certificate, key = self_signed(stores)
    tls = {"TLS_CA": certificate, "TLS_CERTIFICATE": certificate, "TLS_KEY": key}
    http, grpc, inner = free_addresses(3)
    at_agent = {"LISTEN_HTTP": http, "LISTEN_GRPC": grpc, "GATEWAY": inner}
    at_gateway = {"LISTEN_GRPC": inner, "METRICS_URL": f"{victoria.url}/opentelemetry"}
    at_gateway |= {"TRACES_URL": sink.http, "LOGS_URL": sink.http}
    cleanup.enter_context(running_example("collector/agent.yaml", agent, http, **tls, **at_agent))

    collector = gputap.collector("--config", example("collector/gputap.yaml", http))
    gputap.finish(gputap.spawn(synth(1000)))
    # The agent passes the failure back, rather than accept what it could lose.
    assert any("503" in line for line in collector.stderr)

    with running_example("collector/gateway.yaml", gateway, inner, **tls, **at_gateway):
        eventually(lambda: victoria.promql(LAUNCHES), [1000], timeout_s=60)
        eventually(lambda: all(map(sink.requests, ("traces", "logs"))), timeout_s=60)


@contextmanager
def running_stand_in(directory, paths):
    """A Collector that takes each signal at a backend's own path, and at no other."""
    (address,) = free_addresses(1)
    http = {"endpoint": address} | {f"{signal}_url_path": path for signal, path in paths.items()}
    config = {
        "receivers": {"otlp": {"protocols": {"http": http}}},
        "exporters": {f"jsonl/{s}": {"to": str(directory / f"{s}.jsonl")} for s in paths},
        "service": {
            "telemetry": {"metrics": {"level": "none"}},
            "pipelines": {s: {"receivers": ["otlp"], "exporters": [f"jsonl/{s}"]} for s in paths},
        },
    }
    with running("otelcol", [f"--config=yaml:{json.dumps(config)}"], directory, [address]):
        yield address, Collector(f"http://{address}", "", directory)


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        (
            "grafana",
            {"metrics": "/otlp/v1/metrics", "traces": "/v1/traces", "logs": "/otlp/v1/logs"},
        ),
        ("jaeger", {"traces": "/v1/traces"}),
        ("prometheus-push", {"metrics": "/api/v1/otlp/v1/metrics"}),
    ],
)
def test_a_backend_gets_its_signals_at_its_paths(gputap, example, tmp_path_factory, name, paths):
    with running_stand_in(tmp_path_factory.mktemp(name), paths) as (address, backend):
        collector = gputap.collector("--config", example(f"{name}/gputap.yaml", address))
        gputap.finish(gputap.spawn(synth(1000)))
        eventually(lambda: {signal for signal in SIGNALS if backend.requests(signal)}, {*paths})
        collector.terminate()
        assert "404" not in gputap.finish(collector).stderr


def test_prometheus_scrapes_a_process_under_its_own_job(gputap, example, tmp_path_factory):
    (address,) = free_addresses(1)
    gputap.collector("--config", example("prometheus-scrape/gputap.yaml", address))
    gputap.spawn(synthetic_program("launch(1000); input()"), env={"OTEL_SERVICE_NAME": "train"})
    config = example("prometheus-scrape/prometheus.yaml", address).read_text().replace("15s", "1s")

    with running_prometheus(tmp_path_factory.mktemp("prometheus"), config) as prometheus:
        eventually(lambda: prometheus.promql(f"{LAUNCHES} by (job)", "job"), {"train": 1000})


def test_promtool_accepts_the_file_for_pushing():
    status, said = promtool("check", "config", CONFIGS / "prometheus-push/prometheus.yaml")
    assert status == 0, said


def test_every_example_is_yaml_and_has_a_link_in_the_manual():
    manual = (ROOT / "docs/backends.md").read_text()
    for path in CONFIGS.glob("*/*"):
        if path.parent.name in ("compose", "slurm", "systemd"):
            continue  # Those are no backend's; tests/hosts runs them.
        assert isinstance(yaml.safe_load(path.read_text()), dict)
        assert f"(../{path.relative_to(ROOT)})" in manual
