"""Hangs, faults and deaths on the real driver become findings, and probes do it no harm."""

import signal

import pytest

from tests.diagnosis.watching import Watched, suspects_of


@pytest.fixture(scope="module")
def watch(build):
    program = build("flight")
    return lambda trouble, **options: Watched([program, trouble], stuck_after_s=2, **options)


@pytest.mark.parametrize("trouble", ["kernel", "graph"])
def test_a_launch_that_is_not_timed_is_named_until_it_ends(watch, trouble):
    with watch(trouble) as job:
        stuck = job.finding("stuck")
        job.cleared()
        job.child.stdin.close()
        job.to_the_end()

    name = "spin" if trouble == "kernel" else f"graph {next(iter(job.gpu.graphs))}"
    assert suspects_of(stuck) == ([name], True), stuck
    assert (job.ever.keys(), job.findings) == ({"stuck"}, {}), job.batch


def test_a_hang_shows_though_its_queue_is_full_and_a_launch_blocks(watch):
    with watch("full") as job:
        job.until(lambda: any(each.still_ns > 2e9 for each in job.batch.flight.standstills))
        job.until(lambda: not job.batch.flight.standstills)
        job.child.stdin.close()
        job.to_the_end()


def test_captures_on_another_thread_survive_the_probes(watch):
    with watch("capture") as job:
        job.finding("stuck")  # Which only a probe could tell.
        job.child.stdin.close()
        job.to_the_end()


def test_idle_streams_are_not_stuck_and_a_stopped_process_is_told_apart(watch):
    with watch("idle") as job:
        job.until(lambda: job.batch.lifetime_ns > 5e9)
        job.child.send_signal(signal.SIGSTOP)
        job.finding("stopped")
        job.child.send_signal(signal.SIGCONT)
        job.cleared()
        job.child.kill()
        job.to_the_end(-signal.SIGKILL)

    assert job.ever.keys() == {"stopped"}, job.batch


def test_a_kill_names_the_work_in_flight(watch):
    with watch("kernel") as job:
        job.finding("stuck")
        job.child.kill()
        job.to_the_end(-signal.SIGKILL)

    assert "died_in_flight" in job.findings, job.batch
    assert suspects_of(job.findings["died_in_flight"]) == (["spin"], True), job.batch


@pytest.mark.parametrize("blocking", ["0", "1"])
def test_an_illegal_address_names_its_kernel(watch, blocking):
    with watch("fault", env={"CUDA_LAUNCH_BLOCKING": blocking}) as job:
        assert job.to_the_end() == "700\n"

    assert job.findings.keys() == {"device_fault"}, job.batch
    fault = job.findings["device_fault"]
    assert fault.evidence["error.type"] == "CUDA_ERROR_ILLEGAL_ADDRESS", fault
    assert (fault.device_id, suspects_of(fault)) == (job.gpu.id, (["scatter"], True)), fault
