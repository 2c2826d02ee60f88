import json

SCENARIOS = {
    "launch-bound": "launch_bound",
    "blocking-waits": "blocking_waits",
    "pageable-copies": "pageable_copies",
    "tiny-copies": "tiny_copies",
    "straggler": "straggler",
    "silent-rank": "straggler",
}


def test_each_scenario_ends_with_its_verdict(gputap, tmp_path):
    """Side by side, since they mostly sleep."""
    demos = {
        name: gputap.start("demo", "--scenario", name, "--summary", tmp_path / name)
        for name in SCENARIOS
    }
    for name, kind in SCENARIOS.items():
        shown = gputap.finish(demos[name]).stderr
        summary = json.loads((tmp_path / name).read_text())
        assert summary["verdict"]["kind"] == kind, shown
        assert kind in [finding["kind"] for finding in summary["findings"]], shown
        assert f"Verdict: {kind.replace('_', ' ')}" in shown.split("\n\n")[-1]
