"""The generated files, and the objects in which the chart ships them."""

import json
import re

import pytest
import yaml

from helm.monitoring.files import RULES, generated
from tests.dashboards.viewer import DASHBOARDS
from tests.kubernetes.chart import render


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def test_the_files_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert stale == [], "run `python -m helm.monitoring`"


def test_links_name_dashboards_variables_and_columns_that_exist():
    variables = {
        board["uid"]: {each["name"] for each in board["templating"]["list"]}
        for board in DASHBOARDS.values()
    }
    tables = [p for board in DASHBOARDS.values() for p in board["panels"] if p["type"] == "table"]
    for table in tables:
        headings = table["transformations"][1]["options"]["renameByName"].values()
        overrides = json.dumps(table["fieldConfig"]["overrides"])
        assert set(re.findall(r"__data\.fields\.(\w+)", overrides)) <= set(headings)
        for uid, query in re.findall(r'/d/([\w-]+)\?([^"]*)', overrides):
            assert set(re.findall(r"var-(\w+)", query)) <= variables[uid]


def test_the_chart_ships_the_files_unchanged():
    objects = render({"alerts": {"enabled": True, "labels": {"release": "prom"}}})
    shipped = {
        name: json.loads(text)
        for each in of_kind(objects, "ConfigMap")
        if each["metadata"]["labels"].get("grafana_dashboard") == "1"
        for name, text in each["data"].items()
    }
    assert shipped == {f"gputap-{name}.json": board for name, board in DASHBOARDS.items()}
    (rule,) = of_kind(objects, "PrometheusRule")
    assert rule["spec"] == yaml.safe_load(RULES.read_text())
    assert rule["metadata"]["labels"]["release"] == "prom"


def test_the_defaults_need_no_operator():
    assert [each for each in render({}) if "coreos" in each["apiVersion"]] == []


@pytest.mark.parametrize("mode", ["sidecar", "node"])
def test_the_pod_monitor_finds_the_collectors(mode):
    objects = render({"mode": mode, "podMonitor": {"enabled": True}})
    (spec,) = (each["spec"] for each in of_kind(objects, "PodMonitor"))
    endpoint = {"port": "gputap-metrics", "honorLabels": True, "interval": "30s"}
    assert spec["podMetricsEndpoints"] == [endpoint]
    labels = spec["selector"]["matchLabels"]
    if mode == "sidecar":
        assert (labels, spec["namespaceSelector"]) == ({"gputap.io/traced": "true"}, {"any": True})
    else:
        (pod,) = (each["spec"]["template"] for each in of_kind(objects, "DaemonSet"))
        assert labels.items() <= pod["metadata"]["labels"].items()
        assert [port["name"] for port in pod["spec"]["containers"][0]["ports"]] == [
            endpoint["port"]
        ]
