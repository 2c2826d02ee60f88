"""Recordings of a real program, compared and converted."""

import json

import pytest

from tests.recording.made import read_recording


@pytest.mark.alone
def test_diff_passes_the_same_program_and_fails_a_slower_one(gputap, build, tmp_path):
    program = build("steps")
    for name, count, ms in [("a", 200, 2), ("again", 100, 2), ("slow", 100, 3)]:
        run = gputap.start("run", "--record", tmp_path / name, "--", program)
        result = gputap.finish(run, f"spin 0 {ms}\nwait 0 0\n" * count)
        assert result.returncode == 0, result.stderr

    same, slower = (
        gputap("diff", "--json", tmp_path / "a", tmp_path / name) for name in ("again", "slow")
    )

    assert (same.returncode, slower.returncode) == (0, 1), (same, slower)
    row = json.loads(slower.stdout)["rows"][0]
    assert (row["name"], row["change"]) == ("spin", pytest.approx(0.5, abs=0.1))
    (gpu,) = (each for each in read_recording(tmp_path / "slow")[1][-1].devices if each.id)
    assert row["after"]["timed"] == gpu.kernels["spin"].timed
