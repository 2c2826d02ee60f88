"""Queues, level changes, and the ways in which a runtime or a process ends."""

import shlex
import subprocess
import time
from contextlib import closing

import pytest

from telemetry.collector.directory import segment_paths
from telemetry.collector.segment_file import SegmentFile
from telemetry.events import QueueCall
from tests.amd.support import HOOK, MIB, batch_when, counted, gpu_of, run
from tests.rocm_sim import rig
from tests.support import needs
from tests.support.tracing import Tracer, trace, wait_for

pytestmark = pytest.mark.usefixtures("route")


def test_queues_are_counted_and_really_destroyed():
    done = run("hsa-client threads")

    calls = [event for event in done.result.events if isinstance(event, QueueCall)]
    created = {call.queue for call in calls if call.action == "create"}
    assert created == {call.queue for call in calls if call.action == "destroy"}
    assert created == {launch.queue for launch in done.launches()}
    assert (done.result.gpu.queues_created, done.result.gpu.queues_active) == (5, 0)
    assert len(done.log.events("queue_destroy")) == len(done.log.events("queue_create"))


def test_kernels_of_a_destroyed_queue_are_lost_as_unfinished():
    done = run("hsa-client hang 50")

    assert done.counted == {"sim_hang": 1, "noop": 1}
    assert done.result.batch.lost == {"unfinished": 2}
    assert done.result.gpu.kernels["sim_hang"].timed == 0


def start_on_demand(tracer, level):
    """Returns a function that has a HIP program run a kernel `count` times and wait."""
    rig.require()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    child = tracer.start(rig.command("hip-client", "on-demand"), level=level, text=True, **pipes)

    def launch(kernel, count):
        print(kernel, count, file=child.stdin, flush=True)
        assert child.stdout.readline()

    return launch


def test_untimed_launches_leave_flight_once_the_program_has_waited_for_them():
    with Tracer() as tracer:
        launch = start_on_demand(tracer, "light")
        launch("noop", 30_000)
        (path,) = segment_paths(tracer.directory)

        with closing(SegmentFile(path, "totals")) as segment:
            wait_for(lambda: not any(gpu.unfinished for gpu in segment.reader.read().devices), 5)

        gpu = gpu_of(tracer.poll()[0])
        assert gpu.kernels["noop"].timed < gpu.kernels["noop"].launches == 30_000
        assert gpu.oldest_age_ns == 0


def test_a_running_program_follows_level_changes_and_idle_spells():
    with Tracer() as tracer:
        launch = start_on_demand(tracer, "full")
        launch("sim_busy_gemm", 10)
        tracer.request_level("off")
        batch_when(tracer, lambda batch: batch.level == "off")
        launch("noop", 20)
        time.sleep(1)  # For the poller to park.
        tracer.request_level("full")
        batch_when(tracer, lambda batch: batch.level == "full")
        launch("sim_busy", 30)
        batch = batch_when(tracer, lambda b: sum(w.timed for w in gpu_of(b).kernels.values()) == 40)

    assert counted(gpu_of(batch)) == {"sim_busy_gemm": 10, "sim_busy": 30}


def test_exit_with_work_in_flight_keeps_the_status_and_what_had_ended():
    done = run("hsa-client leave", status=3)

    assert done.counted == {"noop": 1, "sim_hang": 1}
    assert [launch.name for launch in done.launches()] == ["noop"]
    assert done.result.batch.lost == {"unfinished": 1}


def test_a_program_may_exit_from_a_signal_handler_in_the_middle_of_a_launch():
    assert run("hsa-queues-client interrupted", status=5).result.stderr == ""


def test_tracing_carries_on_after_the_runtime_restarts():
    done = run("hsa-client restart")

    assert done.counted == done.logged
    assert len(done.launches()) == 18
    assert done.result.batch.lost == {}


def test_shutting_the_runtime_down_ends_its_queues_and_frees_its_memory():
    gpu = run("hsa-client abandon").result.gpu

    assert (gpu.queues_created, gpu.queues_active) == (1, 0)
    assert (gpu.memory["device"].peak_bytes, gpu.memory["device"].live_bytes) == (10 * MIB, 0)
    assert gpu.kernels["noop"].timed == 1


def test_forked_children_end_as_usual_and_leave_the_parents_counts_alone():
    done = run("hsa-client fork")  # The client checks how each child ended.

    assert done.counted == done.logged == {"sim_busy": 2}
    assert len(done.launches()) == 2
    assert (done.result.batch.lost, done.result.stderr) == ({}, "")


def test_an_unusable_directory_leaves_the_program_untouched(tmp_path):
    (tmp_path / "file").touch()
    directory = str(tmp_path / "file" / "gputap")

    done = run("hip-client kernels", GPUTAP_DIR=directory)

    (warning,) = done.result.stderr.splitlines()
    assert directory in warning
    assert done.result.batches == []
    assert [entry["signal"] for entry in done.log.events("dispatch")] == [0] * 4


def test_a_full_directory_leaves_the_program_untouched(tmp_path):
    needs.root()
    rig.require()
    program, log = shlex.join(rig.command("hip-client", "kernels")), tmp_path / "log"
    fill = "mount -t tmpfs -o size=4m none $GPUTAP_DIR; fallocate -l 4m $GPUTAP_DIR/filler"
    command = [needs.program("unshare", "util-linux"), "--mount", "sh", "-ec", f"{fill}; {program}"]

    result = trace(command, "full", {"SIMKFD_LOG": str(log)})

    (warning,) = result.stderr.splitlines()
    assert result.returncode == 0
    assert "No space" in warning
    assert [entry["signal"] for entry in rig.read_log(log).events("dispatch")] == [0] * 4


def test_a_hook_named_twice_counts_once():
    done = run("hsa-client kernels", HSA_TOOLS_LIB=f"{HOOK} {HOOK}")

    assert done.counted == done.logged != {}
