"""The manual has every public name, and none that the code lacks.

The tables of metrics, spans, log events, settings and chart values are tested beside their code.
"""

import re

import pytest

from telemetry.config import Settings, load_settings
from tests.public.offered import ROOT, loss_causes, offered, options_by_command

PAGES = {
    str(path.relative_to(ROOT / "docs")): path.read_text() for path in ROOT.glob("docs/**/*.md")
}
EVERYTHING = "\n".join([*PAGES.values(), (ROOT / "README.md").read_text()])
FLAGS = {
    name: {flag for option in options for flag in option.option_strings}
    for name, options in options_by_command().items()
}


def section(page, heading):
    return PAGES[page].partition(f"# {heading}\n")[2].partition("\n## ")[0]


def column(text, heading):
    """What is in backticks under `heading`, in each table that has it."""
    found = set()
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        headings, _rule, *rows = (re.split(r" ?\| ?", line) for line in table.splitlines())
        for row in rows if heading in headings else ():
            found.update(re.findall("`(.+?)`", row[headings.index(heading)]))
    assert found, f"no table has {heading}"
    return found


def words_of(kind):
    return {word for name in offered()[kind] for word in name.split()}


@pytest.mark.parametrize("command", FLAGS)
def test_a_commands_synopsis_has_its_flags(command):
    synopsis = re.match(r"(?s)\n```sh\n(.*?)(\n\n|```)", section("commands.md", command))[1]
    assert set(re.findall(r"--[\w-]+", synopsis)) == FLAGS[command]


def test_examples_use_only_flags_that_exist():
    for command, rest in re.findall(rf"gputap ({'|'.join(FLAGS)})( [^`|;)#\n]*)", EVERYTHING):
        own = re.split(r" -- | --$", rest)[0]
        assert set(re.findall(r"(?<= )--[\w-]+", own)) <= {*FLAGS[command], "--help"}, command + own


def test_the_settings_page_has_every_variable():
    page = PAGES["settings.md"]
    listed = set(re.findall(r"\b(?:GPUTAP|OTEL)_\w*[A-Z]\b", page))
    keyless = {f"OTEL_{name}" for name in column(page, "`OTEL_` and")}
    signal = r"(?<=_OTLP_)(METRICS|TRACES|LOGS)_|(SPAN|LOGRECORD)_(?=ATTRIBUTE)"

    assert keyless | column(page, "Variable") - {"console", "otlp"} <= {
        *offered()["variable"],
        "OTEL_EXPORTER_OTLP_",
    }
    for name in offered()["variable"]:
        assert {name, re.sub(signal, "", name)} & (listed | keyless), name


def test_no_page_names_a_variable_that_nothing_reads():
    assert set(re.findall(r"\bGPUTAP_[A-Z_]+", EVERYTHING)) - offered()["variable"] == set()


def test_the_defaults_in_the_manual_are_the_codes():
    exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"}
    usual = load_settings({}, exporting)
    row = r"(?m)^\| `([\w.]+)` \| `(\w+)` \| `?([\w./]+)`?( s)? \|"
    rows = re.findall(row, PAGES["settings.md"])
    assert len(rows) > 30
    for key, variable, value, in_seconds in rows:
        is_the_hooks = getattr(Settings(), key, "") is None
        is_spelt_otherwise = key.endswith(("histograms", "exemplars"))
        if value != "none" and not (is_the_hooks or is_spelt_otherwise):
            text = f"{value}000" if in_seconds else value
            assert load_settings({}, exporting | {variable: text}) == usual, key


def test_the_table_of_findings_has_each_kind():
    listed = column(PAGES["diagnosing/README.md"], "Findings, or the tool")
    assert {name for name in listed if not re.match("gputap |top$", name)} == offered()["finding"]


def test_the_table_of_verdicts_has_each_kind():
    kinds = {name.split()[-1] for name in offered()["json"] if "verdict.kind = " in name}
    listed = set(re.findall(r"`(\w+)`", section("diagnosing/waiting.md", "The verdict")))
    assert kinds - offered()["finding"] == listed - offered()["finding"]


def test_each_findings_evidence_is_listed():
    pages = "".join(text for page, text in PAGES.items() if page.startswith("diagnosing/"))
    pages = pages.replace("`.", "`gputap.memory.")
    assert [name for name in offered()["evidence"] if f"`{name}`" not in pages] == []


def test_the_table_of_losses_has_each_cause():
    assert column(PAGES["metrics-and-spans.md"], "`gputap.loss.cause`") == loss_causes()


@pytest.mark.parametrize(
    ("output", "page"),
    [
        ("summary", "commands.md"),
        ("status", "commands.md"),
        ("diff", "diagnosing/changes.md"),
        ("thread-trace", "amd-thread-trace.md"),
    ],
)
def test_each_json_key_is_described(output, page):
    paths = {name.split()[0] for name in offered()["json"] if name.startswith(f"{output}.")}
    assert [path for path in paths if f"`{path.rpartition('.')[2]}`" not in PAGES[page]] == []


def test_the_tables_of_json_have_only_keys_that_exist():
    page = PAGES["commands.md"]
    known = {part for word in words_of("json") for part in word.split(".")}
    values = {"null", "accepted", "refused", "retried", "amd", "nvidia", "NAMESPACE/NAME"}

    assert column(page, "Key") == {
        name.split(".")[1].split()[0] for name in offered()["json"] if name.startswith("summary.")
    }
    assert (column(page, "Holds") | column(page, "Keys")) - known - values == set()


def test_no_page_names_a_metric_or_an_attribute_that_is_not_sent():
    kinds = ("metric", "span", "resource", "log", "evidence", "python")
    named = set(re.findall(r"`(gputap\.(?!yaml|rules|service|io)[a-z_.]+)`", EVERYTHING))
    assert named.difference(*map(words_of, kinds)) == set()


@pytest.mark.parametrize(
    ("kind", "page", "pattern"),
    [
        ("route", "monitoring.md", r"`(/\w+)`"),
        ("annotation", "kubernetes.md", r"gputap\.io/\w+"),
    ],
)
def test_a_page_has_just_the_names_of_its_kind(kind, page, pattern):
    assert set(re.findall(pattern, PAGES[page])) == offered()[kind]
