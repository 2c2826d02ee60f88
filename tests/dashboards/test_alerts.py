"""Each alert under `promtool test rules`, firing and not, however the series are stored."""

import json
import re

import pytest
import yaml

from helm.monitoring.files import RULES
from tests.diagnosis.test_rank_rules import END, series, stalled
from tests.testbed.prometheus import promtool

ALERTS = [
    rule
    for group in yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
]
FINDING = 'gputap_finding_severity{{gputap_finding_kind="{}"}}'.format
LOST = 'gputap_events_lost_total{{gputap_loss_cause="{}"}}'.format
# By pod: a series with a sample a minute, and what fires at some time after the 20th.
CASES = {
    "hung": (FINDING("stuck"), "_x25 3x20", "GpuProcessStuck"),
    "hung-and-killed": (FINDING("stuck"), "_x25 3 stale", "GpuProcessStuck"),
    "one-queue-waits": (FINDING("stuck"), "_x25 2x20", None),
    "moves-again": (FINDING("stuck"), "3x18 0x27", None),
    "crashed": (FINDING("out_of_memory"), "_x25 3 stale", "GpuOutOfMemory"),
    "recovered": (FINDING("out_of_memory"), "_x25 2 1x19", None),
    "forgotten": (FINDING("idle_holder"), "1x45", "GpuHeldIdle"),
    "resting": (FINDING("idle_holder"), "_x20 1x10 0x14", None),
    "slow": (FINDING("straggler"), "_x25 2x20", "GpuStraggler"),
    "stumbled": (FINDING("straggler"), "_x25 2 0x19", None),
    "losing": (LOST("ring_full"), "7x25 9x20", "GputapEventsLost"),
    "brief": (LOST("ring_full"), "_x25 7 stale", "GputapEventsLost"),
    "lost-long-ago": (LOST("ring_full"), "7x45", None),
    "sampling": (LOST("span_sampled_out"), "0+9x45", None),
}
RANKS = {
    "GpuRankSlow": ("slow", 2),
    "GpuRankSilent": ("silent", 0),
    "GpuRankBehind": ("behind", 0),
    "GpuRankGone": ("gone", 0),
}


@pytest.fixture(params=["bare", "promoted", "victoria"])
def stored(request):
    """Turns a process's scraped series into those of another store."""

    def store(process):
        (info,) = (each for each in process if each["series"].startswith("target_info"))
        attributes = re.search(r'instance="[^"]*"(.*)}', info["series"])[1]
        for each in process:
            text = each["series"]
            if request.param == "bare":
                text = re.sub(r"(_seconds|_bytes)?(_total)?\{", "{", text)
            elif each is not info:
                text = text.replace("}", attributes + "}")
            if request.param != "victoria":
                yield each | {"series": text}
            elif each is not info:
                yield each | {"series": text.replace("instance=", "service_instance_id=")}

    return store


def pod(name):
    metric, values, _ = CASES[name]
    own = f'instance="{name}"'
    place = f'k8s_namespace_name="ml",k8s_pod_name="{name}",k8s_node_name="n1"'
    alive = values.split()[0] + " 1 stale" if "stale" in values else "1x45"
    info = f'target_info{{{own},{place},gputap_workload="{name}",process_parent_pid="1"}}'
    return [
        {"series": info, "values": alive},
        {"series": f'gputap_hook_status{{{own},gputap_hook_state="tracing"}}', "values": alive},
        {"series": metric.replace("{", f"{{{own},"), "values": values},
    ]


def check(folder, test, labels, minutes, expected):
    """Exactly `expected` have fired between those minutes."""
    ever = f'max_over_time(ALERTS{{alertstate="firing"}}[{minutes[1] - minutes[0]}m])'
    names = ["alertname", *labels]
    rows = (",".join(f'{k}="{v}"' for k, v in zip(names, row, strict=True)) for row in expected)
    fired = {
        "expr": f"group by ({', '.join(names)}) ({ever})",
        "eval_time": f"{minutes[1]}m",
        "exp_samples": [{"labels": f"{{{row}}}", "value": 1} for row in rows],
    }
    tests = [test | {"promql_expr_test": [fired]}]
    (folder / "test.yaml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    status, output = promtool("test", "rules", folder / "test.yaml")
    assert status == 0, output


def test_alerts_on_one_process(stored, tmp_path):
    place = {"k8s_namespace_name": "ml", "namespace": "ml", "node": "n1", "workload": "brief"}
    lost = {
        "exp_labels": place | {"severity": "warning", "gputap_loss_cause": "ring_full"},
        "exp_annotations": {
            "summary": "gputap lost 7 events of ml/brief on n1 in 15 minutes (ring_full).",
            "description": ALERTS[4]["annotations"]["description"],
        },
    }
    test = {
        "interval": "1m",
        "input_series": [each for name in CASES for each in stored(pod(name))],
        "alert_rule_test": [
            {"alertname": "GputapEventsLost", "eval_time": "25m", "exp_alerts": [lost]}
        ],
    }
    expected = [(alert, name, "ml") for name, (*_, alert) in CASES.items() if alert]
    check(tmp_path, test, ["workload", "namespace"], (20, 45), expected)


def test_alerts_across_nodes(stored, tmp_path):
    ranks = [
        *(series("slow", rank, waits=0.05 if rank == 2 else 0.4) for rank in range(4)),
        *(series("even", rank, waits=0.4 + rank / 20) for rank in range(4)),
        *stalled("silent", "sleeps"),
        *stalled("behind", "loops"),
        *stalled("gone", "dies"),
        *stalled("untraced", "is off"),
        *stalled("network", "waits"),
    ]
    expected = [(alert, *culprit) for alert, culprit in RANKS.items()]
    waiting = [(job, 1) for job in ("silent", "behind", "gone", "untraced", "network")]
    for rank in ranks:
        info, status = rank[:2]
        rank.append(info | {"series": status["series"].replace('"off"', '"tracing"')})
        info["series"] = info["series"].replace("}", ',process_parent_pid="1"}')
    test = {"interval": "30s", "input_series": [each for rank in ranks for each in stored(rank)]}
    expected += [("GpuProcessStuck", *victim) for victim in [*waiting, ("network", 0)]]
    check(tmp_path, test, ["gputap_job_id", "gputap_rank"], (0, END), expected)


def test_every_alert_is_tried_explained_and_in_the_manual():
    manual = (RULES.parents[3] / "docs/dashboards.md").read_text()
    tried = {alert for *_, alert in CASES.values() if alert} | RANKS.keys()
    assert {rule["alert"] for rule in ALERTS} == tried
    for rule in ALERTS:
        assert set(rule["annotations"]) == {"summary", "description"}
        assert f"`{rule['alert']}`" in manual
