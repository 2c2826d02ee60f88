"""configs/compose, as far as it goes without a container engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.hosts.machine import ROOT, TOOLS, require_tools
from tests.support.commands import synthetic_program
from tests.testbed.collector import running_collector
from tests.testbed.programs import eventually, free_addresses
from tests.testbed.prometheus import running_prometheus

FOLDER = ROOT / "configs/compose"


@pytest.fixture
def services(tmp_path):
    """As Docker Compose understands them."""
    require_tools()
    command = [TOOLS / "conda/bin/docker-compose", "config", "--format=json"]
    environment = {"GPUTAP_DIR": str(tmp_path), "HOME": str(tmp_path), "PATH": os.defpath}
    return json.loads(subprocess.check_output(command, cwd=FOLDER, env=environment))["services"]


def mounted(service, path):
    """Our file that the container sees at `path`."""
    (volume,) = (each for each in service["volumes"] if Path(path).is_relative_to(each["target"]))
    return Path(volume["source"], Path(path).relative_to(volume["target"]))


def test_ports_are_on_loopback_and_grafana_finds_what_it_is_told_of(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 3
    assert Path(services["gputap"]["build"]["context"], "Dockerfile").is_file()

    grafana = services["grafana"]
    providers, sources = (
        yaml.safe_load(
            mounted(grafana, f"/etc/grafana/provisioning/{kind}/gputap.yaml").read_text()
        )
        for kind in ("dashboards", "datasources")
    )
    dashboards = mounted(grafana, providers["providers"][0]["options"]["path"])
    home = mounted(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home in dashboards.glob("*.json")
    for source in sources["datasources"]:
        (port,) = services[source["type"]]["ports"]
        assert source["url"] == f"http://{source['type']}:{port['target']}"


def test_the_collector_feeds_a_prometheus_that_has_the_charts_alerts(
    services, gputap, cleanup, tmp_path_factory
):
    stores = tmp_path_factory.mktemp("stores")
    backend = cleanup.enter_context(running_collector(stores))
    (address,) = free_addresses(1)

    def locally(service, path):
        text = mounted(services[service], path).read_text().replace("15s", "1s")
        text = text.replace("http://jaeger:4318", backend.http)
        return re.sub(r"(0\.0\.0\.0|gputap):9464", address, text)

    (stores / "gputap.yaml").write_text(locally("gputap", services["gputap"]["command"][-1]))
    shutil.copytree(mounted(services["prometheus"], "/etc/prometheus/rules"), stores / "rules")
    gputap.collector("--config", stores / "gputap.yaml")
    gputap.spawn(synthetic_program("launch(1000); input()"))

    config = locally("prometheus", "/etc/prometheus/prometheus.yaml")
    with running_prometheus(stores, config) as prometheus:
        eventually(lambda: prometheus.promql("sum(gputap_kernel_launches_total)"), [1000])
        eventually(lambda: bool(backend.requests("traces")))
        assert prometheus.api("rules", type="alert")["groups"]
