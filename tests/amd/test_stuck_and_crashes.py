"""Hangs, faults and deaths on the real runtime become findings."""

import resource
import signal
import subprocess

import pytest

from tests.diagnosis.watching import Watched, suspects_of
from tests.rocm_sim import rig


@pytest.fixture(autouse=True)
def _needs_the_rig_and_no_core_files(tmp_path, monkeypatch):
    rig.require()
    monkeypatch.chdir(tmp_path)  # The runtime writes one of its own.
    limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_CORE, limits)


def watch(command, **options):
    return Watched(rig.command(*command.split()), **options)


def test_a_hang_is_named_then_its_process_is_stopped_and_then_killed():
    with watch("hip-client hang 60000", env={"RANK": "3"}) as job:
        stuck = job.finding("stuck")
        job.child.send_signal(signal.SIGSTOP)
        job.finding("stopped")
        assert "stuck" not in job.findings
        job.child.send_signal(signal.SIGCONT)
        job.until(lambda: job.findings.keys() == {"stuck"})
        job.child.kill()
        job.to_the_end(-signal.SIGKILL)

    assert stuck.sentence.startswith("Rank 3 has work in flight on queue")
    assert (stuck.device_id, suspects_of(stuck)) == (rig.GPU_UUIDS[0], (["sim_hang"], True))
    died = job.findings["died_in_flight"]
    assert (died.severity, suspects_of(died)) == ("WARN", (["sim_hang"], True))


def test_a_long_kernel_that_was_not_sampled_is_among_the_suspects_until_it_ends():
    with watch("hsa-flight-client stuck signals 2500") as job:
        assert suspects_of(job.finding("stuck")) == (["sim_busy"], True)
        job.cleared()
        job.child.kill()
        job.to_the_end(-signal.SIGKILL)

    assert job.ever.keys() == {"stuck"}


def test_a_deep_queue_that_moves_is_not_stuck():
    with watch("hip-client dispatch sim_busy 100000000 25") as job:
        job.until(
            lambda: job.batch.devices and any(d.oldest_age_ns > 1.2e9 for d in job.batch.devices)
        )
        job.to_the_end()

    assert not job.ever, job.ever


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("hsa-fault-client fault sim_bad_address handled", "HSA_AMD_GPU_MEMORY_FAULT_EVENT"),
        ("hsa-fault-client fault sim_bad_address unhandled", "HSA_AMD_GPU_MEMORY_FAULT_EVENT"),
        ("hsa-fault-client fault sim_bad_instruction handled", "ILLEGAL_INSTRUCTION"),
        ("hip-client dispatch sim_bad_instruction 0 1", "ILLEGAL_INSTRUCTION"),
    ],
)
def test_a_fault_is_named_and_the_program_fares_as_it_would_untraced(command, error, monkeypatch):
    monkeypatch.setenv("SIMKFD_GPUS", "2")
    untraced = subprocess.run(
        rig.command(*command.split()), capture_output=True, text=True, timeout=60
    )
    with watch(command) as job:
        printed = job.to_the_end(untraced.returncode)

    assert untraced.returncode == (0 if command.endswith(" handled") else -signal.SIGABRT)
    assert printed == untraced.stdout
    assert len(job.stderr.splitlines()) == len(untraced.stderr.splitlines())
    (fault,) = job.findings.values()
    assert fault.evidence["error.type"].endswith(error)
    assert fault.device_id == rig.GPU_UUIDS[command.startswith("hsa")]
    assert suspects_of(fault)[0][0] == command.split()[2]
    assert ("0xdead000" in fault.sentence) == ("address" in command)
