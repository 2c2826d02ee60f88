"""What the chart's objects give the real programs, and what they allow them."""

import json
import re

import msgspec
import pytest

from telemetry.collector.identity import describe_host
from telemetry.config import load_settings
from telemetry.config.keys import GENERAL
from telemetry.config.values import BadValueError
from telemetry.inject.kubernetes.selection import Policy
from tests.kubernetes.chart import CHART, EXAMPLES, SCHEMA, render

SETTINGS = SCHEMA["properties"]["settings"]
AWKWARD = "a, b=c \"d\" 'e' $(NODE_NAME) $$ {{ .Release.Name }} %41 #: ü"

modes = pytest.mark.parametrize("mode", ["node", "sidecar"])


def of_kind(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def pod_spec(objects):
    (workload,) = of_kind(objects, "DaemonSet", "Deployment")
    return workload["spec"]["template"]["spec"]


def expanded(text):
    """As the kubelet would."""
    known = {"$$": "$", "$(NODE_NAME)": "gpu-7", "$(POD_IP)": "10.0.0.7"}
    return re.sub(r"\$\$|\$\(\w+\)", lambda match: known.get(match[0], match[0]), text)


def given(objects):
    """The variables of a collector, and the injector's policy, in either mode."""
    container = pod_spec(objects)["containers"][0]
    if of_kind(objects, "DaemonSet"):
        (data,) = (each["data"] for each in objects if "policy" in each.get("data", {}))
        env, policy = container["env"], json.loads(data["policy"])
    else:
        setup = json.loads(expanded(container["args"][-1]))
        attributes = {"name": "OTEL_RESOURCE_ATTRIBUTES", "value": setup["resourceAttributes"]}
        env, policy = [*setup["env"], attributes], setup["policy"]
    variables = {each["name"]: expanded(each["value"]) for each in env if "value" in each}
    return variables, msgspec.convert(policy, Policy)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_collector_takes_each_examples_settings(example, caplog):
    variables, _ = given(render(example.read_text()))
    settings = load_settings({}, variables)
    assert not caplog.records
    assert settings.device_gauges is False
    assert settings.metrics.origin in example.read_text() if settings.metrics else settings.listen


@modes
def test_values_reach_the_collector_and_the_hooks_as_they_were_typed(mode):
    objects = render(f"""
        mode: {mode}
        level: off
        maxLevel: light
        otlp: {{endpoint: "https://backend/$(POD_IP)"}}
        env: {{OTEL_METRIC_EXPORT_INTERVAL: 3600000}}
        resourceAttributes: {{team: {json.dumps(AWKWARD)}, rack: 12}}
        settings:
          spans: off
          max_series: 2000000
          overhead_budget: 0.0001
          cupti: false
          counters: [SQ_WAVES, "SQ:4"]
          collectives: ["*$(POD_IP) #x*", ring]
    """)
    variables, policy = given(objects)
    settings = load_settings({}, variables)
    assert (settings.spans, settings.max_series, policy.max_level) == ("off", 2_000_000, "light")
    assert settings.max_level == {"node": "light", "sidecar": None}[mode]  # It follows the switch.
    assert settings.collectives == ("*$(POD_IP) #x*", "ring")
    assert settings.metrics.endpoint == "https://backend/$(POD_IP)/v1/metrics"
    assert settings.metrics.interval_s == 3600
    resource = describe_host({key.encode(): text.encode() for key, text in variables.items()})
    assert (resource["team"], resource["rack"]) == (AWKWARD, "12")

    assert (policy.level, policy.excluded_namespaces) == ("off", ("kube-system", "gputap"))
    hooks = load_settings({}, policy.hook_variables)
    assert (hooks.overhead_budget, hooks.cupti) == (0.0001, False)
    assert hooks.counters == ("SQ_WAVES", "SQ:4")


def test_the_schema_knows_each_setting_and_its_range():
    (refused,) = SETTINGS["patternProperties"]
    assert {key for key in GENERAL if not re.match(refused, key)} == set(SETTINGS["properties"])
    for key, schema in SETTINGS["properties"].items():
        for word in filter(None, schema.get("enum", [])):
            GENERAL[key](word)
        if "minimum" in schema:
            with pytest.raises(BadValueError, match=f"{schema['minimum']} to {schema['maximum']}$"):
                GENERAL[key]("-1")


@pytest.mark.parametrize(
    ("mode", "rights"),
    [
        ("sidecar", {("ClusterRole", "limitranges resourcequotas", "list", "")}),
        (
            "node",
            {
                ("ClusterRole", "pods namespaces", "list watch", ""),
                ("Role", "configmaps", "list watch", "gputap-node"),
            },
        ),
    ],
)
def test_the_rights_are_those_that_the_manual_gives(mode, rights):
    objects = render({"mode": mode})
    roles = of_kind(objects, "Role", "ClusterRole")
    keys = ("resources", "verbs", "resourceNames")
    assert rights == {
        (role["kind"], *(" ".join(rule.get(key, [])) for key in keys))
        for role in roles
        for rule in role["rules"]
    }
    bound = [
        each["roleRef"]["name"] for each in of_kind(objects, "RoleBinding", "ClusterRoleBinding")
    ]
    assert sorted(bound) == sorted(role["metadata"]["name"] for role in roles)
    manual = (CHART.parents[1] / "docs/security.md").read_text()
    assert all(f"`{word}`" in manual for _, resources, _, _ in rights for word in resources.split())


@modes
def test_what_hears_from_pods_has_no_privilege(mode):
    spec = pod_spec(render({"mode": mode}))
    context = spec["containers"][0]["securityContext"]
    assert context["capabilities"] == {"drop": ["ALL"]}
    assert context["runAsNonRoot"] is context["readOnlyRootFilesystem"] is True
    assert not {"hostNetwork", "hostPID", "hostIPC"} & set(spec)
    if mode == "node":
        assert spec["automountServiceAccountToken"] is False
        assert [each["name"] for each in spec["containers"][0]["volumeMounts"]] == ["segments"]


@pytest.mark.parametrize(("mode", "optional"), [("node", "false"), ("sidecar", "true")])
def test_a_missing_secret_holds_up_no_users_pod(mode, optional):
    secrets = dict.fromkeys(("headersSecret", "caSecret", "clientSecret"), "mine")
    spec = pod_spec(render({"mode": mode, "otlp": {"endpoint": "https://backend", **secrets}}))
    assert re.findall(r"optional\W+(\w+)", json.dumps(spec)) == [optional] * 3


@modes
@pytest.mark.parametrize("release", ["1.x", "x" * 53])
def test_any_release_makes_valid_names(mode, release):
    for each in render({"mode": mode}, release=release):
        if "namespace" in each["metadata"]:
            assert re.fullmatch(r"[a-z][a-z0-9-]{0,61}[a-z0-9]", each["metadata"]["name"])
