"""Keeps the table usable. `python -m tests.safeguards` is what tries it."""

import re

from tests.safeguards.table import ROOT, SAFEGUARDS


def test_each_patch_applies():
    for each in SAFEGUARDS:
        patched = each.source_without_it()
        if each.file.endswith(".py"):  # Or any test would fail.
            compile(patched, each.file, "exec")


def test_each_test_exists():
    for each in SAFEGUARDS:
        path, name = re.match(r"(.+)::(\w+)", each.test).groups()
        assert f"def {name}(" in (ROOT / path).read_text(), each.test


def test_the_manual_has_the_same_situations():
    section = (ROOT / "docs/reliability.md").read_text().partition("## Guarantees\n")[2]
    _heading, *rows = re.findall(r"(?m)^\| (.+?) \|", section.partition("\n## ")[0])

    assert set(rows) == {each.situation for each in SAFEGUARDS}
