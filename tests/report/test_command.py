"""What `gputap report` refuses, and what it prints."""

import io
import sys

import pytest

from telemetry.cli import report
from telemetry.cli.display import progress
from telemetry.cli.parser import build_parser
from tests.recording.made import write_recording
from tests.report.jobs import rank


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("good.rec notes.txt", "notes.txt is not a gputap recording"),
        ("good.rec absent.rec", "cannot read absent.rec"),
        ("good.rec --output good.rec", "good.rec is a recording, so it is not replaced"),
        ("good.rec --output link", "link is a recording, so it is not replaced"),
        ("good.rec --config my.yaml --output my.yaml", "my.yaml is the file of settings"),
        ("good.rec --output absent/page.html", "cannot write absent/page.html"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(gputap, tmp_path, arguments, reason):
    write_recording(tmp_path / "good.rec", rank(0, 50, seconds=2))
    (tmp_path / "notes.txt").write_text("Buy milk.\n")
    (tmp_path / "my.yaml").write_text("level: light\n")
    (tmp_path / "link").symlink_to("good.rec")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    result = gputap("report", *arguments.split(), cwd=tmp_path)

    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert reason in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_shown_progress(tmp_path, monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_PAUSE_S", -1)
    monkeypatch.chdir(tmp_path)
    write_recording("a.rec", rank(0, 50))

    report.main(build_parser().parse_args(["report", "a.rec"]))

    shown = stream.getvalue()
    assert ["reading: 5" in shown, "writing" in shown, shown.endswith("\033[K")] == [
        is_terminal
    ] * 3
    assert (tmp_path / "gputap-report.html").exists()
