"""What the chart accepts, what it refuses, and what it tells the user."""

import pytest

from tests.kubernetes.chart import DEFAULTS, EXAMPLES, helm, notes, refusal, render, value_names

HTTP = "http://collector:4318"

# Names may be added. None may go, or change.
PUBLIC = """
    mode enabled level maxLevel gpuResources excludedNamespaces resourceAttributes settings env
    image.repository image.tag image.pullPolicy image.pullSecrets
    otlp.endpoint otlp.protocol otlp.headersSecret otlp.caSecret otlp.clientSecret
    sidecar.share sidecar.useQuota sidecar.architectures sidecar.switchIntervalSeconds
    sidecar.segmentsMiB
    injector.replicas injector.resources injector.nodeSelector injector.tolerations
    injector.priorityClassName injector.certificateSecret injector.caBundle
    injector.webhookAnnotations
    node.dir node.nriSocket node.segmentsMiB node.resources node.pluginResources
    node.nodeSelector node.tolerations node.priorityClassName
    podMonitor.enabled podMonitor.labels podMonitor.interval
    dashboards.enabled dashboards.labels dashboards.annotations alerts.enabled alerts.labels
"""


def test_the_values_keep_their_names():
    assert sorted(value_names()) == sorted(PUBLIC.split())


def test_each_value_has_a_default():
    for name in value_names():
        section, _, key = name.rpartition(".")
        assert key in (DEFAULTS[section] if section else DEFAULTS)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_passes_helms_lint_and_draws_no_warning(example):
    done = helm("lint", "--strict", values=example.read_text())
    assert done.returncode == 0, done.stdout + done.stderr
    assert notes(example.read_text()).rstrip().endswith("gputap status")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ("maxlevel: full", "'maxlevel' not allowed"),
        ("node: {nodeselector: {}}", "'nodeselector' not allowed"),
        ("settings: {stuck_after: 5}", "'stuck_after' not allowed"),
        ("settings: {segment_mib: 512}", "/settings/segment_mib"),
        ("mode: daemonset", "'sidecar', 'node'"),
        ("enabled: 'false'", "want boolean"),
        ("node: {dir: /run}", "/node/dir"),
        ("node: {dir: /run/../etc}", "/node/dir"),
        ("node: {resources: {limits: {memory: 1GB}}}", "/limits/memory"),
        ("image: {repository: ''}", "build the Dockerfile"),
        ("image: {repository: 'host:5000/gputap:1'}", "move that to image.tag"),
        ("{level: full, maxLevel: light}", "lower the one or raise the other"),
        ("maxLevel: off", "level is light, but maxLevel is off"),
        ("settings: {max_level: light}", "use the value maxLevel"),
        ("settings: {segment_mib: 128}", "sidecar.segmentsMiB is 128; raise that"),
        ("otlp: {endpoint: 'collector:4318'}", "use one such as http://"),
        (f"otlp: {{endpoint: '{HTTP}/v1/traces'}}", "leave out /v1/"),
        (f"otlp: {{endpoint: '{HTTP}', caSecret: ca}}", "use https://"),
        ("otlp: {headersSecret: token}", "set otlp.endpoint"),
        ("env: {GPUTAP_SPANS: all}", "use settings.spans"),
        ("env: {GPUTAP_LEVEL: full}", "use the value level"),
        ("env: {OTEL_RESOURCE_ATTRIBUTES: a=b}", "use resourceAttributes"),
        ("sidecar: {share: {memory: 192m}}", "/share/memory"),
        ("sidecar: {share: {cpu: 0}}", "/share/cpu"),
        ("injector: {certificateSecret: mine}", "set injector.caBundle or"),
        ("injector: {caBundle: LS0t}", "set injector.certificateSecret too"),
        ("injector: {certificateSecret: mine, caBundle: LS0t}", "as PEM"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(values, words):
    assert words in refusal(values)


@pytest.mark.parametrize(
    "values",
    [
        "otlp: {headers: {authorization: hunter2}}",
        "otlp: {endpoint: 'https://me:hunter2@backend'}",
        "otlp: {endpoint: 'https://backend/?key=hunter2'}",
        "env: {OTEL_EXPORTER_OTLP_TRACES_HEADERS: key=hunter2}",
        "env: {OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: 'https://backend/?key=hunter2'}",
        "env: {HTTPS_PROXY: 'me:hunter2@proxy:3128'}",
    ],
)
def test_a_secret_among_the_values_is_refused_and_not_repeated(values):
    said = refusal(values)
    assert "would show in pod specs" in said
    assert "hunter2" not in said


def test_only_sidecars_need_a_recent_kubernetes():
    assert "set mode to node" in refusal({}, "--kube-version", "1.28.9")
    render({}, "--kube-version", "v1.29.0-eks-1")
    render({"mode": "node"}, "--kube-version", "1.28.9")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "Nothing is exported yet"),
        ({"enabled": False}, "--set enabled=true"),
        ({"otlp": {"endpoint": HTTP, "headersSecret": "token"}}, "copy of these Secrets: token."),
        ({"otlp": {"endpoint": HTTP, "protocol": "grpc"}}, "Use 4317"),
        ({"otlp": {"endpoint": HTTP}, "podMonitor": {"enabled": True}}, "counts twice"),
        ("settings: {device_gauges: true}", "the collectors have no GPU"),
    ],
)
def test_the_notes_say_what_is_left_to_do(values, words):
    assert words in notes(values)
