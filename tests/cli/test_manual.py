"""The manual names everything that the commands take and give."""

import re
from pathlib import Path

from telemetry.cli.parser import build_parser
from telemetry.cli.summary.notes import LOSS_CAUSES

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "commands.md").read_text()


def test_every_cause_of_loss_is_explained_in_the_manual_and_the_summary(make_segment, follow):
    causes = follow(make_segment()).file.reader.read().lost.keys()
    manual = (DOCS / "metrics-and-spans.md").read_text()

    assert causes == LOSS_CAUSES.keys()
    assert [cause for cause in causes if f"| `{cause}` |" not in manual] == []


def test_every_command_has_a_section():
    commands = re.findall(r"^    ([\w-]+)\s", build_parser().format_help(), re.MULTILINE)

    assert sorted(commands) == sorted(re.findall(r"^## ([\w-]+)", MANUAL, re.MULTILINE))
