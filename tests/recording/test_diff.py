import json
import random

import pytest

from telemetry.events import Sharing, Work
from telemetry.exporters.recording import comparison
from telemetry.exporters.recording.profile import Profile
from tests.export.batches import batch, device, launch
from tests.recording.made import write_recording
from tests.rocm_sim import rig
from tests.support.commands import synthetic_program

US = 1000


def run_of(kernels, *, kind="kernel", weight=1, gpu=None, **fields):
    """`kernels` has each name's timed durations."""
    events = [launch(ns, kind, name, weight=weight) for name in kernels for ns in kernels[name]]
    work = {
        name: Work(weight * len(ns), 0, len(ns), (weight - 1) * len(ns), 0, weight * sum(ns))
        for name, ns in kernels.items()
    }
    return [batch(device(**{f"{kind}s": work}, **gpu or {}), events=events, ended=True, **fields)]


def verdicts(before, after, threshold=0.1):
    rows = comparison.compare(Profile(before), Profile(after), threshold)
    return {row.name: row.doubt or row.verdict for row in rows}


@pytest.mark.parametrize("kind", ["kernel", "graph"])
def test_each_change_is_told_in_runs_of_different_lengths(kind):
    before = {"a": [100] * 10, "b": [100] * 10, "c": [100] * 10, "old": [100] * 10}
    after = {"a": [115] * 90, "b": [85] * 90, "c": [109] * 90, "young": [100] * 90}

    assert verdicts(run_of(before, kind=kind), run_of(after, kind=kind, weight=5)) == {
        "a": "slower", "b": "faster", "young": "new", "old": "gone", "c": "same",
    }  # fmt: skip


def test_a_slow_first_launch_in_the_shorter_run_is_no_regression():
    before, after = ({"a": [5000, *[100] * count]} for count in (1000, 20))

    assert verdicts(run_of(before), run_of(after)) == {"a": "noise"}


def test_a_negligible_kernel_does_not_count_but_many_do():
    def with_small(count, ns):
        return run_of({"big": [10**6] * 9} | {f"small{n}": [ns] * 9 for n in range(count)})

    assert verdicts(with_small(1, 1000), with_small(1, 3000))["small0"] == "negligible"
    assert "slower" in verdicts(with_small(20, 1000), with_small(20, 3000)).values()


def test_sampling_noise_fails_nothing_and_hides_no_large_change():
    generator = random.Random(1)

    def sampled(scale=1):
        def times(count):
            return [round(scale * generator.lognormvariate(11, 1)) for _ in range(count)]

        return run_of(
            {f"{n}-{i}": times(n) for n in (1, 2, 5, 20, 200) for i in range(20)}, weight=9
        )

    for _ in range(10):
        assert not {"slower", "faster"} & set(verdicts(sampled(), sampled()).values())
    tripled = verdicts(sampled(), sampled(3))
    assert sum(tripled[f"200-{i}"] == "slower" for i in range(20)) >= 15


def test_time_that_may_be_anothers_is_no_regression(tmp_path):
    before, slow = run_of({"a": [2000 * US] * 9}), {"a": [4000 * US] * 9}
    (shared,) = run_of(slow, gpu={"sharing": Sharing(1)})
    shared.events[0] = launch(4000 * US, name="a", upper_bound=True)

    assert verdicts(before, [shared]) == {"a": "shared_gpu"}
    assert verdicts(before, run_of(slow, collectives=frozenset("a"))) == {"a": "collective"}


def test_real_runs_pass_or_fail_by_their_exit_status(gputap, tmp_path):
    def record(name, steps, gemm_us):
        body = f"""
            import random
            for _ in range({steps}):
                launch(3, b"gemm", round({gemm_us} * random.uniform(950, 1050)))
                launch(5, b"[bold]relu", round(random.uniform(5000, 40000)))
                time.sleep(0.001)
        """
        return gputap.start("run", "--record", tmp_path / name, "--", *synthetic_program(body))

    for run in [record("a", 400, 100), record("again", 150, 100), record("slow", 200, 130)]:
        assert gputap.finish(run).returncode == 0
    same, slower, lenient = map(
        gputap.finish,
        [
            gputap.start("diff", tmp_path / "a", tmp_path / "again"),
            gputap.start("diff", tmp_path / "a", tmp_path / "slow"),
            gputap.start("diff", tmp_path / "a", tmp_path / "slow", "--threshold=50%", "--json"),
        ],
    )

    assert (same.returncode, slower.returncode, lenient.returncode) == (0, 1, 0), same.stdout
    (row,) = (line.split() for line in slower.stdout.splitlines() if "gemm" in line)
    assert (row[0], "Failed: 1 slower" in slower.stdout) == ("slower", True)
    changes = {row["name"]: row["change"] for row in json.loads(lenient.stdout)["rows"]}
    assert changes["gemm"] == pytest.approx(0.3, abs=0.04)


def test_a_new_kernel_fails_only_on_request_and_a_cut_is_told(gputap, tmp_path):
    before = write_recording(tmp_path / "a", run_of({"a": [9]}))
    after = write_recording(tmp_path / "b", run_of({"a": [9], "\x1b[2Jb": [9]}), exit_status=None)

    usual, strict = gputap("diff", before, after), gputap("diff", before, after, "--fail-on=new")

    assert (usual.returncode, strict.returncode) == (0, 1)
    assert ("short" in usual.stdout, "\x1b" in usual.stdout) == (True, False)


def test_no_error_looks_like_a_pass_or_a_regression(gputap, tmp_path):
    good = write_recording(tmp_path / "a", run_of({"a": [9]}))
    idle = write_recording(tmp_path / "b", [batch()])

    with open("/dev/full", "w") as full:
        started = {
            "nothing to compare": gputap.start("diff", good, idle),
            "not a gputap recording": gputap.start("diff", good, __file__),
            "percentage": gputap.start("diff", good, good, "--threshold", "nan"),
            "No space left": gputap.start("diff", good, good, stdout=full),
        }

    for phrase, process in started.items():
        result = gputap.finish(process)
        (line,) = result.stderr.splitlines()
        assert (result.returncode, phrase in line) == (2, True), line


def test_a_real_hip_program_passes_against_itself_and_fails_once_slower(gputap, tmp_path):
    rig.require()
    for name, ns, count in [
        ("a", 3_000_000, 100),
        ("again", 3_000_000, 60),
        ("slow", 9_000_000, 60),
    ]:
        command = rig.command("hip-client", "dispatch", "sim_busy_gemm", ns, count)
        assert gputap.run(command, "--record", tmp_path / name).returncode == 0

    same, slower = (gputap("diff", tmp_path / "a", tmp_path / name) for name in ("again", "slow"))

    assert (same.returncode, slower.returncode) == (0, 1), same.stdout + slower.stdout
