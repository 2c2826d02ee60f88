"""What is said of a failed request, and for how long."""

import pytest
from msgspec.structs import replace

from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from telemetry.events import Memory, Shortage, Work
from telemetry.native_hook.bindings import c, ffi
from tests.export.batches import SECOND, batch, device
from tests.support.commands import synthetic_program
from tests.support.tracing import trace

GIB = 1 << 30


def failing(at_s, failed_s=10, kernels=100, before=100, granted=0, free=GIB, **fields):
    moment = Shortage(
        int(failed_s * SECOND), 4 * GIB, 20 * GIB, 30 * GIB, free, 1, (), before, granted
    )
    memory = Memory(GIB, 30 * GIB, 5, 4, {"out_of_memory": 1}, 80 * GIB, moment)
    gpu = device(kernels={"k": Work(kernels)}, memory={"device": memory})
    return batch(gpu, at_s=at_s, **fields)


def told(*batches):
    """The finding of each, or None."""
    diagnosis = Diagnosis(Settings())
    found = (diagnosis.add(each).findings for each in batches)
    return [next((one for one in each if one.kind == "out_of_memory"), None) for each in found]


def severities(*batches):
    return [finding and finding.severity for finding in told(*batches)]


def test_a_retry_has_time_to_succeed_and_then_does_not_hold_for_ever():
    retried = (failing(at_s, granted=4 * GIB) for at_s in (12, 300, 311))
    assert severities(failing(11), *retried) == [None, "INFO", "INFO", None]


def test_a_process_that_does_nothing_more_is_in_error_until_it_goes_on():
    later = failing(1001, kernels=101)
    assert severities(failing(11), failing(14), failing(1000), later) == [
        None,
        *["ERROR"] * 2,
        None,
    ]


def test_a_loop_that_retries_in_vain_is_told_and_one_that_works_between_is_not():
    assert severities(*(failing(s, s - 0.1) for s in range(10, 15)))[-1] == "ERROR"
    assert not any(severities(*(failing(s, s - 0.1, s, s) for s in range(10, 15))))


def test_repeated_recoveries_are_one_finding_and_a_fatal_failure_is_a_new_one():
    recoveries = (failing(s + 1, s, granted=4 * GIB) for s in (10, 20))
    one, two, fatal = told(*recoveries, failing(31, 30, ended=True))
    assert one.since_ns == two.since_ns == fatal.since_ns - 20 * SECOND


@pytest.mark.parametrize("blind", [{"level": "off"}, {"state": "no_kernels"}, {"traced_ns": 1}])
def test_unseen_kernels_are_not_taken_for_none(blind):
    (found,) = told(failing(20, **blind))
    assert (found.severity, found.evidence["gputap.memory.outcome"]) == ("WARN", "unknown")


def neighbour(name, gib, uid=0, **resource):
    other = batch(device(memory={"device": Memory(gib * GIB, 0, 1, 0, {})}), name=name)
    return replace(
        other, process=replace(other.process, executable=name, uid=uid, resource=resource)
    )


def test_only_the_same_owners_processes_are_named():
    *_, found = told(
        neighbour("notebook", 30, **{"k8s.pod.name": "lab-0"}),
        neighbour("secret", 20, uid=1000),
        neighbour("secret2", 5, **{"k8s.namespace.name": "others"}),
        failing(20),
    )
    text = " ".join(found.details)
    assert "notebook (PID 7, pod lab-0) holds 30.0 GiB; 2 other processes hold 25.0 GiB" in text
    assert "traced or not, held 59.0 GiB" in text
    assert "secret" not in repr(found)
    assert "would fit" in found.next_step


@pytest.mark.parametrize("free", [None, 2**64 - 1])
def test_free_memory_that_does_not_add_up_is_not_shown(free):
    (found,) = told(failing(20, free=free))
    assert "gputap.memory.free" not in found.evidence
    assert "untraced processes held is not known" in " ".join(found.details)


def test_the_moment_survives_a_full_ring_no_collector_and_a_kill():
    program = synthetic_program("""
        for address in range(1, 30_001):
            gpu.allocate(address, address * 7919 % 1000 + 1)
        gpu.allocate(40_000, 5000, "managed")
        launch(3)
        gpu.allocate(0, 2**64 - 1, error="out_of_memory")
        gpu.allocate(0, 9, error="_OTHER")
        gpu.allocate(40_001, 77)
        gpu.free(1)
        os.kill(os.getpid(), signal.SIGKILL)
    """)
    result = trace(program, env={"GPUTAP_SEGMENT_MIB": "1"}, draining=False)

    assert result.batch.lost["ring_full"]
    moment, live = result.gpu.memory["device"].shortage, 30 * 500_500
    largest = tuple((size, 30) for size in (1000, 999, 998, 997))
    assert moment == Shortage(
        moment.lifetime_ns, 2**64 - 1, live, live, None, 30_000, largest, 3, 77
    )
    assert result.gpu.memory["managed"].shortage is None


def test_a_tight_loop_of_failures_stops_paying_for_the_largest_allocations():
    program = synthetic_program("""
        for address in range(1, 100_001):
            gpu.allocate(address, 8)
        for size in range(1, 3001):
            gpu.allocate(0, size, error="out_of_memory")
    """)
    moment = trace(program, draining=False).gpu.memory["device"].shortage
    assert (moment.requested_bytes, moment.live_bytes, moment.largest) == (3000, 800_000, ())


def test_an_entry_that_is_half_written_is_not_read(make_segment, follow):
    segment = make_segment()
    # The table of counters is unused here, and lends its room.
    segment.header.layout.shortages = (segment.header.layout.counters.offset, 2)
    entry = ffi.cast("struct gt_shortage *", segment.counters) + 1
    segment.devices[1].memory[c.GT_MEMORY_DEVICE].allocations[c.GT_OUT_OF_MEMORY] = 1
    follower = follow(segment)

    def requested(**fields):
        entry[0] = fields
        moment = follower.gpu().memory["device"].shortage
        return moment and moment.requested_bytes

    assert requested(sequence=1, requested_bytes=5) is None
    assert requested(sequence=2, requested_bytes=6, at_ns=2**64 - 1) == 6
    assert told(follower.batch()) == [None]
    assert requested(sequence=3, requested_bytes=7) == 6
    assert requested(sequence=4, requested_bytes=8, kind=99) is None
