"""Keeps docs/kubernetes.md true."""

import re
from functools import reduce

import yaml

from gputap import __version__
from tests.kubernetes.chart import CHART, DEFAULTS, MANUAL, value_names

TABLE = MANUAL.partition("\n## Values\n")[2].partition("\n## ")[0]
ROWS = [
    (re.findall(r"`(.+?)`", row[1]), row[2])
    for row in re.finditer(r"(?m)^\| (`.+?) \| (.+?) \|", TABLE)
]


def test_the_table_has_each_value_once():
    assert sorted(name for names, _ in ROWS for name in names) == sorted(value_names())


def test_the_tables_defaults_are_the_charts():
    for names, cell in ROWS:
        said = re.findall(r"`.+?`|\bnone\b", cell)  # Long ones are only described.
        for name, text in zip(names, said * len(names), strict=False):
            default = reduce(dict.get, name.split("."), DEFAULTS)
            assert not default if text == "none" else default == yaml.safe_load(text[1:-1]), name


def test_chart_image_and_manual_are_of_this_release():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__
    pages = MANUAL + (CHART.parents[1] / "README.md").read_text()
    assert set(re.findall(r"example.com/gputap:(\S+)", pages)) == {__version__}
