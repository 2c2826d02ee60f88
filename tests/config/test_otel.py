"""The standard OTEL_* variables."""

import math

import pytest

from telemetry.config import Limits, Settings, load_settings

OTLP = "OTEL_EXPORTER_OTLP_"
BASE = "http://127.0.0.1:4318"
ENDPOINT = {f"{OTLP}ENDPOINT": BASE}
GRPC = {f"{OTLP}PROTOCOL": "grpc"}


def exporting(**variables):
    return load_settings({}, ENDPOINT | {f"OTEL_{k}": str(v) for k, v in variables.items()})


def test_a_base_endpoint_keeps_its_path_and_a_signals_own_is_unchanged():
    loaded = load_settings(
        {}, {f"{OTLP}ENDPOINT": f"{BASE}/otlp/?a=b", f"{OTLP}TRACES_ENDPOINT": f"{BASE}/spans"}
    )
    assert loaded.metrics.endpoint == f"{BASE}/otlp/v1/metrics?a=b"
    assert loaded.traces.endpoint == f"{BASE}/spans"


def test_a_general_variable_outranks_a_signals_key_in_the_file(load):
    content = "otlp: {timeout_s: 3, traces: {endpoint: 'http://127.0.0.1:1/t', timeout_s: 4}}"
    assert not load(content).exports_metrics
    loaded = load(content, ENDPOINT)
    assert loaded.traces.endpoint == f"{BASE}/v1/traces"
    assert (loaded.metrics.timeout_s, loaded.traces.timeout_s) == (3, 4)


def test_standard_variables_are_read_as_the_specification_says():
    variables = {
        f"{OTLP}HEADERS": " Authorization = Basic%20YQ== , x-org=a%2Cb,",
        f"{OTLP}TIMEOUT": "2500",
        f"{OTLP}TRACES_TIMEOUT": "0",
        f"{OTLP}METRICS_COMPRESSION": "NONE",
        f"{OTLP}CERTIFICATE": "/ca.pem",
        "OTEL_METRIC_EXPORT_INTERVAL": "15000",
        "OTEL_BSP_SCHEDULE_DELAY": "1000",
    }
    loaded = load_settings({}, ENDPOINT | variables)
    metrics, traces = loaded.metrics, loaded.traces
    assert metrics.headers == {"authorization": "Basic YQ==", "x-org": "a,b"}
    assert (metrics.timeout_s, metrics.compression, metrics.interval_s) == (2.5, "none", 15)
    assert (traces.timeout_s, traces.compression, traces.interval_s) == (math.inf, "gzip", 1)
    assert traces.certificate == "/ca.pem"


@pytest.mark.parametrize(
    ("name", "value", "metrics", "spans", "warns"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", False, False, False),
        ("OTEL_SDK_DISABLED", "1", True, True, True),
        ("OTEL_TRACES_EXPORTER", "none", True, False, False),
        ("OTEL_METRICS_EXPORTER", "None", False, True, False),
        ("OTEL_METRICS_EXPORTER", "console", False, True, True),
        ("OTEL_METRICS_EXPORTER", "console, otlp", True, True, False),
        ("OTEL_METRICS_EXPORTER", "oltp", True, True, True),
        (f"{OTLP}PROTOCOL", "grpc", True, True, False),
        (f"{OTLP}TRACES_PROTOCOL", "grpc", True, True, False),
        (f"{OTLP}PROTOCOL", "http/json", True, True, False),
        (f"{OTLP}ENDPOINT", "collector:4317", False, False, True),
        (f"{OTLP}TIMEOUT", "-1", True, True, True),
        (f"{OTLP}COMPRESSION", "zstd", True, True, True),
        (f"{OTLP}METRICS_TEMPORALITY_PREFERENCE", "Delta", True, True, False),
        (f"{OTLP}METRICS_TEMPORALITY_PREFERENCE", "Cumulative", True, True, False),
        ("OTEL_METRIC_EXPORT_INTERVAL", "10s", True, True, True),
        ("OTEL_CONFIG_FILE", "otel.yaml", True, True, True),
        ("OTEL_EXPERIMENTAL_CONFIG_FILE", "otel.yaml", True, True, True),
        ("OTEL_ENTITIES", "host{host.id=1}", True, True, True),
        ("OTEL_RESOURCE_ATTRIBUTES", "a=b, c=d%2Ce,", True, True, False),
        ("OTEL_RESOURCE_ATTRIBUTES", "a=b,c", True, True, True),
        (f"{OTLP}PROTOCOL", "http", True, True, True),
        (f"{OTLP}SPAN_INSECURE", "true", True, True, True),
        (f"{OTLP}METRICS_DEFAULT_HISTOGRAM_AGGREGATION", "summary", True, True, True),
        ("OTEL_METRICS_EXEMPLAR_FILTER", "some", True, True, True),
        ("OTEL_TRACES_SAMPLER", "jaeger_remote", True, True, True),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "0", True, True, True),
        ("OTEL_ATTRIBUTE_COUNT_LIMIT", "-1", True, True, True),
        ("OTEL_SPAN_EVENT_COUNT_LIMIT", "1", True, True, True),
        ("OTEL_SPAN_EVENT_COUNT_LIMIT", "2", True, True, False),
        ("OTEL_SPAN_LINK_COUNT_LIMIT", "0", True, True, True),
        ("OTEL_SPAN_LINK_COUNT_LIMIT", "1", True, True, False),
        (f"{OTLP}TIMEOUT", "10", True, True, True),
        (f"{OTLP}TIMEOUT", "100", True, True, False),
    ],
)
def test_no_standard_variable_stops_the_command(caplog, name, value, metrics, spans, warns):
    loaded = load_settings({}, ENDPOINT | {name: value})
    assert (loaded.exports_metrics, loaded.exports_spans) == (metrics, spans)
    assert [message.split()[0] for message in caplog.messages] == [name] * warns


def test_a_flag_brings_back_spans_that_the_application_turned_off(load):
    variables = ENDPOINT | {"OTEL_TRACES_EXPORTER": "none"}
    assert not load("spans: all", variables).exports_spans
    assert load("", variables, spans="all").exports_spans


def test_each_signal_has_its_own_protocol():
    loaded = exporting(
        EXPORTER_OTLP_PROTOCOL="GRPC",
        EXPORTER_OTLP_METRICS_PROTOCOL="http/json",
        EXPORTER_OTLP_LOGS_ENDPOINT="127.0.0.1:1",
    )
    assert [(t.protocol, t.endpoint) for t in (loaded.metrics, loaded.traces, loaded.logs)] == [
        ("http/json", f"{BASE}/v1/metrics"),
        ("grpc", BASE),
        ("grpc", "https://127.0.0.1:1"),
    ]


@pytest.mark.parametrize(
    ("endpoint", "insecure", "expected"),
    [
        ("localhost:4317", "", "https://localhost:4317"),
        ("localhost:4317", "True", "http://localhost:4317"),
        ("localhost:4317", "1", "https://localhost:4317"),
        ("dns:///[::1]:4317", "true", "http://[::1]:4317"),
        ("https://localhost/v1/traces", "true", "https://localhost:443"),
        ("http://localhost", "false", "http://localhost:80"),
        ("unix:///absent.sock", "true", None),
        ("localhost:99999", "", None),
    ],
)
def test_only_a_grpc_endpoint_with_no_scheme_heeds_insecure(endpoint, insecure, expected):
    variables = GRPC | {f"{OTLP}ENDPOINT": endpoint, f"{OTLP}TRACES_INSECURE": insecure}
    traces = load_settings({}, variables).traces
    assert (traces and traces.endpoint) == expected


ITS_OWN_BACKEND = (
    GRPC
    | ENDPOINT
    | {
        f"{OTLP}HEADERS": "key=its-own",
        f"{OTLP}METRICS_TEMPORALITY_PREFERENCE": "delta",
    }
)


@pytest.mark.parametrize(("protocol", "warnings"), [("", 1), ("http/protobuf", 0)])
def test_the_files_endpoint_serves_an_application_that_speaks_grpc(
    load, caplog, protocol, warnings
):
    content = f"otlp: {{endpoint: 'http://127.0.0.1:1', protocol: {protocol} }}"
    assert load(content, ITS_OWN_BACKEND) == load(content)
    assert len(caplog.messages) == warnings


def test_a_file_shares_the_signals_with_grpc_variables_only_if_it_names_a_protocol(load):
    content = "otlp:\n  metrics:\n    endpoint: http://127.0.0.1:1/m\n"
    assert load(content, ITS_OWN_BACKEND) == load(content)

    loaded = load(content + "    protocol: http/protobuf", ITS_OWN_BACKEND)
    assert loaded.metrics == load(content).metrics
    assert (loaded.traces.protocol, loaded.traces.endpoint) == ("grpc", BASE)


def test_variables_outrank_a_file_that_speaks_grpc(load):
    content = "otlp: {endpoint: 'http://127.0.0.1:1', protocol: grpc}"
    assert load(content).metrics.endpoint == "http://127.0.0.1:1"
    assert load(content, ITS_OWN_BACKEND) == load("", ITS_OWN_BACKEND)


def test_logs_follow_the_other_signals_unless_given_a_place():
    assert (exporting().logs.endpoint, exporting().logs.implied) == (f"{BASE}/v1/logs", True)
    assert exporting(LOGS_EXPORTER="none").logs is None
    others_off = {"METRICS_EXPORTER": "none", "TRACES_EXPORTER": "none"}
    assert exporting(**others_off) == Settings()
    assert not exporting(**others_off, EXPORTER_OTLP_LOGS_ENDPOINT=BASE).logs.implied


def test_the_shape_of_metrics_comes_from_variables_before_the_file(load):
    content = "otlp: {metrics: {temporality: cumulative, histograms: exponential, exemplars: on}}"
    variables = {
        f"{OTLP}METRICS_TEMPORALITY_PREFERENCE": "LowMemory",
        "OTEL_METRICS_EXEMPLAR_FILTER": "always_off",
    }
    loaded = load(content, ENDPOINT | variables)
    assert (loaded.temporality, loaded.histograms, loaded.exemplars) == (
        "delta",
        "exponential",
        False,
    )


def test_an_export_timeout_shortens_its_signals_requests_and_never_lengthens_them():
    loaded = exporting(METRIC_EXPORT_TIMEOUT=1500, BSP_EXPORT_TIMEOUT=30000, BLRP_EXPORT_TIMEOUT=0)
    assert [t.timeout_s for t in (loaded.metrics, loaded.traces, loaded.logs)] == [1.5, 10, 10]


def test_a_signals_own_limit_outranks_the_general_one_and_a_batch_fits_its_queue(caplog):
    loaded = exporting(
        ATTRIBUTE_VALUE_LENGTH_LIMIT=40,
        ATTRIBUTE_COUNT_LIMIT=5,
        SPAN_ATTRIBUTE_COUNT_LIMIT=0,
        LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT=9,
        BSP_MAX_QUEUE_SIZE=100,
        BSP_MAX_EXPORT_BATCH_SIZE=512,
        BLRP_MAX_EXPORT_BATCH_SIZE=7,
    )
    assert loaded.span_limits == Limits(40, 0, queue_size=100, batch_size=100)
    assert loaded.log_limits == Limits(9, 5, batch_size=7)
    assert [message.split()[0] for message in caplog.messages] == ["OTEL_BSP_MAX_EXPORT_BATCH_SIZE"]


@pytest.mark.parametrize(
    ("sampler", "argument", "ratio"),
    [
        ("", 0.5, None),
        ("always_on", 0.5, None),
        ("parentbased_always_off", "", 0),
        ("TraceIdRatio", 0.25, 0.25),
        ("parentbased_traceidratio", 0, 0),
        ("traceidratio", 1.5, None),
    ],
)
def test_the_samplers_argument_counts_only_for_a_ratio(sampler, argument, ratio):
    loaded = exporting(TRACES_SAMPLER=sampler, TRACES_SAMPLER_ARG=argument)
    assert loaded.span_limits.sample_ratio == ratio


def test_a_misspelt_variable_draws_the_nearest_name(caplog):
    load_settings({}, {f"{OTLP}TRACE_ENDPOINT": BASE})
    assert caplog.messages == [
        f"{OTLP}TRACE_ENDPOINT is not read by gputap; did you mean {OTLP}TRACES_ENDPOINT?"
    ]


def test_what_is_only_the_applications_business_draws_no_warning(caplog):
    exporting(PROPAGATORS="b3", LOG_LEVEL="debug", EXPORTER_PROMETHEUS_PORT=1, PYTHON_ANY="x")
    unexported = {"OTEL_TRACES_SAMPLER": "xray", f"{OTLP}COMPRESSION": "zstd"}
    assert load_settings({}, unexported) == Settings()
    assert caplog.messages == []


def test_a_command_that_exports_nothing_warns_of_no_variable(gputap):
    assert gputap("status", env={"OTEL_CONFIG_FILE": "otel.yaml"}).stderr == ""
