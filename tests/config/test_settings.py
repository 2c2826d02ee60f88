import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from telemetry.config import Settings, load_settings, values
from telemetry.config.keys import CONNECTION, GENERAL, KEYS
from telemetry.errors import SettingsError

ROOT = Path(__file__).parents[2]
OTLP = "OTEL_EXPORTER_OTLP_"
BASE = "http://127.0.0.1:4318"
ENDPOINT = {f"{OTLP}ENDPOINT": BASE}


def test_nothing_is_exported_without_an_endpoint():
    loaded = load_settings({"level": None}, {"GPUTAP_LEVEL": "", "GPUTAP_UNKNOWN": "x"})
    assert loaded == Settings()
    assert not loaded.exports_metrics
    assert not loaded.exports_spans


def test_flags_outrank_variables_which_outrank_the_file(load):
    loaded = load(
        "level: off\nspans: all\nsegment_mib: 2\noverhead_budget: 1e-3",
        {"GPUTAP_LEVEL": "light", "GPUTAP_SEGMENT_MIB": "4"},
        level="FULL",
    )
    assert loaded == Settings(level="full", segment_mib=4, spans="all", overhead_budget=0.001)


def test_the_file_is_named_by_a_variable_unless_a_flag_names_one(load, tmp_path):
    other = tmp_path / "other.yaml"
    other.write_text("level: full")
    assert load_settings({}, {"GPUTAP_CONFIG": str(other)}).level == "full"
    assert load("level: off", {"GPUTAP_CONFIG": str(other)}).level == "off"


@pytest.mark.parametrize(
    ("flags", "environment", "message"),
    [
        ({"level": "loud"}, {}, "--level is 'loud'; use off, light or full"),
        ({"overhead_budget": "5"}, {}, "--overhead-budget is '5'; use a fraction from 0.0001 to 1"),
        ({}, {"GPUTAP_OVERHEAD_BUDGET": "nan"}, "GPUTAP_OVERHEAD_BUDGET is 'nan'; use a fraction"),
        ({}, {"GPUTAP_SEGMENT_MIB": "1.5"}, "is '1.5'; use a whole number from 1 to 256"),
        ({}, {"GPUTAP_SEGMENT_MIB": "257"}, "GPUTAP_SEGMENT_MIB is '257'"),
        ({}, {"GPUTAP_SPANS": "a\nb"}, r"GPUTAP_SPANS is 'a\nb'; use off, summary or all"),
        ({}, {"GPUTAP_ENABLED": "maybe"}, "GPUTAP_ENABLED is 'maybe'; use true or false"),
        ({}, {"GPUTAP_MAX_LEVEL": "max"}, "GPUTAP_MAX_LEVEL is 'max'; use off, light or full"),
        ({"counters": "SQ_WAVES A B"}, {}, "--counters has 'SQ_WAVES A B'; use names such as"),
        ({"counters": "A," * 257}, {}, "--counters has 257 names; use 256 at most"),
        ({}, {"GPUTAP_COLLECTIVES": "a," * 65}, "GPUTAP_COLLECTIVES has 65 patterns; use 64"),
        ({}, {"GPUTAP_COLLECTIVES": "a" * 201}, "use up to 200 printable characters"),
        ({"listen": ":9464"}, {}, "--listen is ':9464'; use a port such as 9464, which is on"),
        ({"listen": "65536"}, {}, "--listen is '65536'; use a port"),
        ({}, {"GPUTAP_LISTEN": "http://127.0.0.1:1"}, "GPUTAP_LISTEN is 'http://127.0.0.1:1'"),
        ({}, {"GPUTAP_MAX_SERIES": "20,000"}, "is '20,000'; use a whole number from 100 to"),
        ({}, {"GPUTAP_MAX_SPANS_PER_S": "inf"}, "GPUTAP_MAX_SPANS_PER_S is 'inf'; use a number"),
        ({}, {"GPUTAP_CONFIG": "/"}, "cannot read /: Is a directory; give GPUTAP_CONFIG the path"),
    ],
)
def test_a_bad_flag_or_variable_is_named_with_its_remedy(flags, environment, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        load_settings(flags, environment)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(load, encoding, newline):
    text = newline.join(["level: off # café", "otlp:", f"  endpoint: {BASE}", ""])
    loaded = load(text.encode(encoding))
    assert (loaded.level, loaded.metrics.endpoint) == ("off", f"{BASE}/v1/metrics")


@pytest.mark.parametrize("content", ["", "# nothing\n", "---\n", "level:\notlp: ~", "dir: ''"])
def test_an_empty_file_or_value_leaves_the_defaults(load, content):
    assert load(content) == Settings()


@pytest.mark.parametrize(
    "names", ["[SQ_WAVES, TCC:3]", "SQ_WAVES, TCC:3,", "\n- SQ_WAVES\n- TCC:3"]
)
def test_counters_are_a_list_or_have_commas(load, names):
    assert load(f"counters: {names}").counters == ("SQ_WAVES", "TCC:3")


def test_collectives_have_commas_or_are_a_list_whose_patterns_may_hold_commas(load):
    assert load("", {"GPUTAP_COLLECTIVES": "ring_*, tree,"}).collectives == ("ring_*", "tree")
    assert load("collectives: ['sum<a, b>', tree]").collectives == ("sum<a, b>", "tree")


@pytest.mark.parametrize(
    ("text", "address"),
    [("9464", ("127.0.0.1", 9464)), ("0.0.0.0:0", ("0.0.0.0", 0)), ("[::1]:80", ("::1", 80))],
)
def test_the_server_listens_on_loopback_unless_given_a_host(text, address):
    assert load_settings({"listen": text}, {}).listen == address


def test_a_duration_has_a_unit_or_is_in_seconds():
    parse = values.duration(0.5, 3600)
    assert [parse(text) for text in ("500ms", "10s", "2m", "1h", "1.5")] == [
        0.5,
        10,
        120,
        3600,
        1.5,
    ]
    for text in ("", "0", "499ms", "61m", "-1s", "nan", "1e3", "1d", "9" * 5000):
        with pytest.raises(values.BadValueError, match="from 500ms to 1h"):
            parse(text)


BAD_FILES = {
    "line 1: counters has 'SQ-WAVES'; use names": "counters: [SQ-WAVES]",
    "line 1: unknown key 'levle'; did you mean level?": "levle: full",
    "line 2: unknown key 'otlp.timeout'; did you mean timeout_s?": "otlp:\n  timeout: 1",
    "unknown key 'endpoint'; did you mean otlp.endpoint?": f"otlp:\nendpoint: {BASE}",
    "unknown key 'otlp.endpoint'; put each part": f"otlp.endpoint: {BASE}",
    "'otlp.temporality'; did you mean otlp.metrics.temporality?": "otlp: {temporality: x}",
    "unknown key 'endpont'; did you mean otlp.endpoint?": "endpont: x",
    "unknown key 'otlp.logs.endpont'; did you mean endpoint?": "otlp: {logs: {endpont: x}}",
    "otlp.traces.protocol is 'http'; use http/protobuf,": "otlp: {traces: {protocol: http}}",
    "unknown key 'zzz'; use dir, level,": "zzz: 1",
    "line 3: 'level' is already set on line 1; keep one": "level: off\n\nlevel: full",
    "line 1: level is 'false'; use off, light or full": "level: false",
    "level holds a list or a mapping": "level: [full]",
    "otlp.traces.interval_s is '5s'; use seconds": "otlp: {traces: {interval_s: 5s}}",
    "otlp.endpoint is 'collector:4318'; use a URL": "otlp: {endpoint: 'collector:4318'}",
    "sets Content-Type, which gputap sets itself": "otlp: {headers: {Content-Type: a}}",
    "the file must hold `key: value` lines": "level:full",
    "line 2: YAML allows no tab here": "otlp:\n\tendpoint: x",
    "line 2: not valid YAML": "level: full\n---\nlevel: off",
    "(line 2 has a no-break space; retype it)": "level: off\nspans:\xa0all",
    "is not plain text": b"dir: /caf\xe9",
    "is nested too deeply": "[" * 600,
    "is larger than 64 KiB": "#" * 70_000,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_with_the_place_and_the_remedy(load, message):
    with pytest.raises(SettingsError, match=r"gputap\.yaml.*" + re.escape(message)):
        load(BAD_FILES[message])


@pytest.mark.parametrize(
    "content",
    [
        "otlp: {endpoint: 'ftp://me:hunter2@host'}",
        "otlp: {endpoint: 'host/?key=hunter2'}",
        "otlp: {headers: 'Authorization hunter2'}",
        "otlp: {headers: {Bearer hunter2: x}}",
        "otlp: {headers: {key: hunter2é}}",
        "otlp: {headers: {key: *hunter2}}",
        "otlp: {headers: {key: 'hunter2}}",
    ],
)
def test_an_error_shows_no_secret(load, content):
    with pytest.raises(SettingsError) as raised:
        load(content)
    assert "hunter2" not in str(raised.value)


def test_warnings_and_printed_settings_show_no_secret(caplog):
    loaded = load_settings(
        {},
        {
            f"{OTLP}ENDPOINT": "http://me:hunter2@127.0.0.1/?key=hunter2",
            f"{OTLP}HEADERS": "key=hunter2",
            f"{OTLP}TRACES_HEADERS": "Bearer hunter2",
        },
    )
    assert "TRACES_HEADERS is ignored" in caplog.text
    assert "hunter2" not in caplog.text + repr(loaded)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([*GENERAL, "otlp", "headers", *":\n []{}&*!?-'\"1é\0", ": "])))
def test_any_file_loads_or_is_refused_in_one_line(load, pieces):
    try:
        outcome = repr(load("".join(pieces)))
    except SettingsError as error:
        outcome = str(error)
    assert outcome.isprintable()


def test_yaml_is_imported_only_for_a_file():
    code = "import sys, telemetry.config as c; c.load_settings({}, {}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert not {"yaml", "trio", "httpx2", "opentelemetry"} & set(modules)


def test_the_sample_file_holds_the_defaults_and_shows_every_setting(load):
    sample = (ROOT / "configs/gputap.yaml").read_text()
    assert load(sample, ENDPOINT) == load("", ENDPOINT)
    uncommented = re.sub(r"#(?=\w)", "", sample)
    assert load(uncommented).metrics.client_key == "/etc/gputap/client.key"
    assert set(re.findall(r"(?m)^ *(\w+): ", uncommented)) == {k.split(".")[-1] for k in KEYS}


def test_the_manual_lists_every_setting_with_its_variable():
    rows = re.findall(r"(?m)^\| `([\w.]+)` \| `(\w+)` \|", (ROOT / "docs/settings.md").read_text())
    expected = {*GENERAL, *(f"otlp.{key}" for key in CONNECTION)}
    assert {key for key, _ in rows} == expected | {
        key for key in KEYS if key.split(".")[-1] not in CONNECTION
    }
    for key, variable in rows:
        samples = ("2", "1", "0", "full", "all", "none", "a=b", "http://127.0.0.1:1")
        samples += ("200", "fleet", "grpc", "delta", "always_off")
        samples += ("base2_exponential_bucket_histogram",)
        assert any(changes_a_setting(variable, value) for value in samples), key


def changes_a_setting(variable, value):
    try:
        return load_settings({}, ENDPOINT | {variable: value}) != load_settings({}, ENDPOINT)
    except SettingsError:
        return False
