"""Each problem that `gputap demo` plays ends in its own finding, and in no false one."""

import json
from pathlib import Path

import pytest

from telemetry.cli import scenarios

DOCS = Path(__file__).parents[2] / "docs"
# The finding, and words of its sentence. The longest come first.
SCENARIOS = {
    "memory-growth": ("memory_growth", "grew steadily"),
    "straggler": ("straggler", "Rank 2 is slow"),
    "silent-rank": ("straggler", "Rank 1 is silent"),
    "launch-bound": ("launch_bound", "kernels a second"),
    "blocking-waits": ("blocking_waits", "stops to wait"),
    "pageable-copies": ("pageable_copies", "pageable memory"),
    "tiny-copies": ("tiny_copies", "of 512 B on average"),
    "idle-holder": ("idle_holder", "has launched nothing"),
    "stopped": ("stopped", "stopped on the host"),
    "stuck": ("stuck", "at synthetic_spin_on_flag."),
    "device-fault": ("device_fault", "synthetic_gather_rows or synthetic_gemm"),
    "died-in-flight": ("died_in_flight", "no GPU fault was seen"),
    "out-of-memory": ("out_of_memory", "A request for 18.0 GiB"),
}
TOLD_AT_ONCE = ("stuck", "straggler", "memory_growth")
# A loaded machine does stop a process for the second that some scenarios allow.
MAY_BE_TRUE = {"stopped"}
# These must make thousands of calls a second, which they could not while all the others start.
BUSY = ["launch-bound", "blocking-waits", "tiny-copies"]


@pytest.mark.parametrize("names", [[name for name in SCENARIOS if name not in BUSY], BUSY])
def test_each_scenario_ends_with_its_verdict(gputap, tmp_path, names):
    """Side by side, since they mostly sleep."""
    demos = {
        name: gputap.start(
            "demo", "--scenario", name, "--summary", tmp_path / name, env={"COLUMNS": "80"}
        )
        for name in names
    }
    for name in names:
        kind, words = SCENARIOS[name]
        done = gputap.finish(demos[name])
        logged, _, shown = done.stderr.partition("gputap · demo")
        summary = json.loads((tmp_path / name).read_text())
        found = {finding["kind"] for finding in summary["findings"]}
        victims = {"stuck"} if name == "silent-rank" else set()
        assert (done.returncode, found - MAY_BE_TRUE) == (0, {kind, *victims} - MAY_BE_TRUE), shown
        assert words in " ".join(shown.split())
        assert (words in logged) == (kind in TOLD_AT_ONCE), logged
        assert max(map(len, shown.splitlines())) <= 80
        for blemish in ("…", "~>", "~<", "was last seen"):
            assert blemish not in shown
        assert summary["verdict"]["kind"] != "host_bound", shown
        if kind != "stopped":  # A busy machine may leave it no steady state.
            assert summary["verdict"]["kind"] == kind, shown
            assert f"Verdict: {kind.replace('_', ' ')}" in shown.split("\n\n")[-1]


def test_every_scenario_is_tried_and_in_the_manual():
    assert set(scenarios.names()) == {*SCENARIOS, scenarios.DEFAULT}
    for page in ("commands.md", "diagnosing/README.md"):
        text = (DOCS / page).read_text()
        assert [name for name in SCENARIOS if f"`{name}`" not in text] == []
