"""A user's own gputap under the real srun and Apptainer, on nodes that know nothing of it."""

import base64
import json
import re
import zlib

import pytest

from telemetry.cli.run import record_file
from telemetry.config import Settings
from telemetry.exporters.recording.reader import open_recording
from telemetry.exporters.recording.recorder import Recorder
from telemetry.inject.apptainer import ContainerError, into_container, starts_container
from tests.rocm_sim import rig
from tests.support.commands import synth

HOOK = "/.gputap/lib/libgputap_cuda.so"
NODES_HOOK = "/opt/source/telemetry/native_hook/lib/libgputap_cuda.so"
TASK = {"SLURM_JOB_ID": "88", "SLURM_STEP_ID": "0", "SLURM_PROCID": "3"}


def traced(machine, command, before=""):
    """What the command printed, and the summary."""
    result = machine.run(f"{before} gputap run --summary run.json -- {command}", "alice")
    assert "ld.so" not in result.stderr
    return result.stdout.split(), json.loads((machine.files / "home/alice/run.json").read_text())


def test_each_task_on_each_node_is_recorded_and_one_report_has_them_all(machine):
    container = "apptainer exec --nv --containall /opt/image cuda-program"
    machine.run(f"mkdir job; cd job; srun --nodes=2 --ntasks=3 gputap run -- {container}", "alice")
    machine.run("cd job; gputap report gputap-*.gputap --output report.html", "alice")

    page = (machine.files / "home/alice/job/report.html").read_text()
    data = re.search(r'id="data"[^>]*>([^<]*)', page)[1]
    assert b"2 nodes" in zlib.decompress(base64.b64decode(data))
    found = []
    for path in (machine.files / "home/alice/job").glob("gputap-1.0-node?-*.gputap"):
        with open_recording(path) as recording:
            (batch,) = (each for each in recording.batches() if each.ended)
        launches = sum(work.launches for gpu in batch.devices for work in gpu.kernels.values())
        keys = ("gputap.rank", "gputap.job.id", "host.name")
        found.append((*map(batch.process.resource.get, keys), launches))
    assert sorted(found, key=str) == [
        (0, "1.0", "node1", 5),
        (1, "1.0", "node1", 5),
        (2, "1.0", "node2", 5),
    ]


@pytest.mark.parametrize(
    ("before", "options", "preloads"),
    [
        # A node's own hook is at a path that the container lacks.
        (f"LD_PRELOAD=libm.so.6:{NODES_HOOK}", "", "libm.so.6:"),
        ("LD_PRELOAD=libm.so.6", "--cleanenv", ""),
        ("", "--compat --env LD_PRELOAD=libm.so.6", "libm.so.6:"),
    ],
)
def test_the_container_has_the_preloads_that_it_would_have_had(machine, before, options, preloads):
    program = "sh -c 'printenv LD_PRELOAD; cuda-program'"
    said, summary = traced(machine, f"apptainer exec --nv {options} /opt/image {program}", before)

    assert (said, summary["kernels"]) == ([preloads + HOOK], 5)


def test_hip_runs_in_an_image_that_needs_its_own_preload(machine):
    rig.require()
    cache = rig.PREFIX.parent
    # The simulator is the image's own LD_PRELOAD, so the program fails if that is lost.
    own = f"LD_PRELOAD={cache}/build/libsimkfd.so SIMKFD_TOPOLOGY=/topology"
    machine(f"""
        cp -r /opt/image /opt/rocm-image; cd /opt/rocm-image
        /opt/source/tests/rocm_sim/topology.sh topology 1 4096 1
        echo export {own} SIMKFD_GPUS=1 SIMKFD_VRAM_MIB=4096 >.singularity.d/env/90-environment.sh
    """)
    options = f"--rocm --cleanenv --bind {cache},{rig.PREFIX.resolve().parent}"
    options += f" --env LD_LIBRARY_PATH={cache}/build/lib"
    program = f"{cache}/build/bin/hip-client kernels"

    _, summary = traced(machine, f"apptainer exec {options} /opt/rocm-image {program}")

    assert summary["kernels"] == 4


def test_a_plain_root_filesystem_still_gets_its_variables(machine):
    machine("cp -r /opt/image bare; rm -r bare/.singularity.d", "alice")

    said, _ = traced(machine, "apptainer exec --env MINE=1 bare printenv MINE LD_PRELOAD")

    assert said == ["1", HOOK]


def test_a_writable_container_runs_untraced_rather_than_not_at_all(machine):
    machine("cp -r /opt/image writable; mkdir -p writable/home/alice", "alice")

    said, summary = traced(machine, "apptainer exec -w writable sh -c 'echo ran'")

    assert said == ["ran"]
    assert "--writable" in summary["untraced_because"]


def test_a_script_passes_the_hooks_on_with_gputap_env(machine):
    script = 'eval "apptainer exec --nv $(gputap env --format apptainer) /opt/image cuda-program"'

    assert traced(machine, f"sh -c '{script}'")[1]["kernels"] == 5


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/usr/bin/singularity --quiet run a.sif", True),
        ("apptainer build a.sif exec", False),
        ("srun apptainer exec a.sif true", False),
        ("apptainer", False),
    ],
)
def test_only_a_container_that_starts_here_is_given_mounts(command, expected):
    assert starts_container(command.split()) == expected


def test_the_programs_own_options_are_not_taken_for_apptainers(tmp_path):
    def mount(words, **environment):
        command = ["apptainer", "exec", *words.split()]
        return into_container(command, environment, Settings(), tmp_path, tmp_path)

    for words in ("--nv a.sif -w", "--nv image train -w 4", "--pwd=/ image -w"):
        assert mount(words)[0][4:] == words.split()
    for words in ("--bind /a -ew image true", "--nv instance://a true"):
        with pytest.raises(ContainerError):
            mount(words)
    with pytest.raises(ContainerError):
        mount("image true", APPTAINER_WRITABLE="1")


@pytest.mark.parametrize(
    "variables",
    [{"SLURM_STEP_ID": ""}, {"SLURM_PTY_PORT": "1"}, {"SLURM_JOB_ID": "../88"}],
)
def test_only_a_task_of_srun_records_unasked(monkeypatch, tmp_path, variables):
    monkeypatch.chdir(tmp_path)
    for name, value in (TASK | variables).items():
        monkeypatch.setenv(name, value)

    assert record_file.recorder_for(None, ["apptainer", "exec"], "", Settings()) is None


def test_a_task_with_no_container_leaves_no_file(gputap, tmp_path):
    (job := tmp_path / "job").mkdir()

    assert gputap.run(synth(10), env=TASK, cwd=job).returncode == 0
    assert not any(job.iterdir())


@pytest.mark.parametrize(("tasks", "mib"), [("1", 64), ("64", 8), ("4096", 1), ("0", 64), ("", 64)])
def test_the_tasks_of_a_step_share_what_is_recorded_unasked(monkeypatch, tasks, mib):
    monkeypatch.setattr(record_file, "Recorder", lambda *arguments: arguments[-1])
    for name, value in (TASK | {"SLURM_STEP_NUM_TASKS": tasks}).items():
        monkeypatch.setenv(name, value)

    assert record_file.recorder_for(None, ["apptainer", "exec"], "", Settings()) == mib << 20


def test_a_task_that_cannot_record_runs_all_the_same(machine):
    command = "gputap run -- apptainer exec --nv --pwd / /opt/image cuda-program"

    said = machine.run(f"cd /usr; srun --ntasks=1 {command}", "alice").stderr

    assert "not recording: cannot record to gputap-" in said
    assert "Timed 5 of 5 launches" in said


def test_a_recording_stops_at_its_limit(tmp_path, caplog):
    path = tmp_path / "a.gputap"
    Recorder(str(path), "", "1").finish(0)
    limit = path.stat().st_size - 12  # Within the last frame, however the time compresses.

    Recorder(str(path), "", "1", limit).finish(0)

    assert 0 < path.stat().st_size <= limit
    assert "--record FILE has no limit" in caplog.text
