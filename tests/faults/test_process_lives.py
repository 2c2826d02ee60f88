"""Processes that fork, are killed, or share a PID."""

import random
import signal
import subprocess
import time

from telemetry.collector.directory import segment_paths
from telemetry.events import Work
from telemetry.native_hook.bindings import c
from tests.support import needs
from tests.support.commands import synth, synthetic_program
from tests.support.tracing import Tracer, trace, wait_for

FORKS = """
import ctypes
from telemetry.native_hook.bindings import ffi
launch(10)
op = gpu.op(b"k")
for ending in (
    lambda: ctypes.CDLL(None).exit(3),
    lambda: os._exit(4),
    lambda: os.execvp("sh", ["sh", "-c", "exit 5"]),
    lambda: os.kill(os.getpid(), signal.SIGTERM),
):
    if (child := os.fork()) == 0:
        gpu.launch(op, queue, boot_ns(), boot_ns(), boot_ns())
        ffi.cast("struct gt_op *", op).launches += 1  # As a launch would that was under way.
        gpu.allocate(1, 100)
        assert SyntheticGpu.start() is None
        ending()
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
launch(10)
"""


def test_forked_children_end_as_they_would_and_leave_the_parents_counts_alone():
    result = trace(synthetic_program(FORKS), "full")

    assert (result.returncode, result.stdout.split()) == (0, ["3", "4", "5", "-15"])
    assert result.gpu.kernels == {"k": Work(20, timed=20, time_ns=20_000)}
    assert (result.gpu.memory, result.batch.lost) == ({}, {})


def test_a_child_of_a_bare_fork_exits_as_it_would():
    """It runs no fork handlers, and so does not know that the segment is gone."""
    body = """
    import ctypes
    launch(1)
    libc = ctypes.PyDLL(None)
    if (child := libc._Fork()) == 0:
        libc.exit(3)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert trace(synthetic_program(body)).stdout == "3\n"


def test_a_child_that_outlives_its_parent_does_not_keep_it_looking_alive():
    program = synthetic_program("launch(1)\nif os.fork() == 0: sys.stdin.read()")
    with Tracer() as tracer:
        parent = tracer.start(program, stdin=subprocess.PIPE)
        parent.wait()

        assert [batch.ended for batch in tracer.poll()] == [True]


def test_processes_killed_in_full_flight_are_accounted_for_to_the_last_launch():
    rng = random.Random(7)
    with Tracer(depth="metrics") as tracer:
        for started in range(1, 9):
            victim = tracer.start(synth(10**12, "--threads", 2))
            wait_for(
                lambda n=started: (
                    sum(bool(b.devices and b.devices[0].kernels) for b in tracer.poll()) == n
                )
            )
            time.sleep(rng.uniform(0, 0.03))
            victim.kill()
            victim.wait()
        batches = tracer.poll()

    for batch in batches:
        kernels = batch.devices[0].kernels.values()
        missing = sum(work.launches - work.timed for work in kernels)
        assert batch.ended
        assert "invalid" not in batch.lost
        # Either thread may have died with a launch chosen but not yet counted, and the record of
        # its queue may have been dropped.
        assert 0 <= sum(batch.lost.values()) - missing <= 4


def test_a_record_cut_short_by_death_is_never_read(make_segment, follow):
    segment = make_segment()
    op = segment.add_op(b"k", launches=1, promised=1)
    segment.launch(op, 0, 10)
    segment.records[1] = segment.records[0]
    segment.lanes[0].head |= 1
    segment.launch(op, 20, 30, lane=1)
    segment.die()

    batch = follow(segment).batch()

    assert segment.records[1].type == c.GT_RECORD_LAUNCH
    assert batch.devices[0].kernels["k"] == Work(launches=3, timed=2, time_ns=20)
    assert batch.lost == {"unfinished": 1}


def test_each_killed_process_is_reported_and_its_segment_removed(gputap):
    collector = gputap.collector()
    suicide = synthetic_program("launch(123); os.kill(os.getpid(), signal.SIGKILL)")

    for victim in [gputap.spawn(suicide) for _ in range(5)]:
        assert victim.wait() == -signal.SIGKILL

    for _ in range(5):
        assert "ended: 123 kernels, 0 events lost" in collector.stderr.readline()
    wait_for(lambda: not segment_paths(gputap.directory))


def test_two_containers_with_the_same_pid_are_told_apart():
    needs.root()
    container = [needs.program("unshare", "util-linux"), "--pid", "--fork", "--kill-child"]
    with Tracer() as tracer:
        waiting = synthetic_program("launch(1); print(); sys.stdin.read()")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        tracer.start([*container, *waiting], **pipes).stdout.readline()
        tracer.start([*container, *synth(2)]).wait()
        first, second = tracer.poll()

    assert first.process.pid == second.process.pid == 1
    assert first.process.instance_id != second.process.instance_id
    assert (first.ended, second.ended) == (False, True)
    assert [sum(w.launches for w in b.devices[0].kernels.values()) for b in (first, second)] == [
        1,
        2,
    ]


def test_work_follows_the_gpu_and_not_its_place_in_the_process():
    body = "for index in {}: gpu = SyntheticGpu.start(index); launch(index)"
    with Tracer() as tracer:
        for order in ((1, 2), (2, 1)):
            tracer.start(synthetic_program(body.format(order))).wait()
        batches = tracer.poll()

    assert [
        {gpu.id: gpu.kernels["k"].launches for gpu in batch.devices if gpu.kernels}
        for batch in batches
    ] == [{"GPU-synthetic-1": 1, "GPU-synthetic-2": 2}] * 2


def test_our_threads_do_not_keep_a_process_alive_after_its_last_has_left():
    program = synthetic_program("import ctypes; launch(1); ctypes.CDLL(None).pthread_exit(None)")

    result = trace(program, timeout=20)

    assert (result.returncode, result.batch.ended) == (0, True)
