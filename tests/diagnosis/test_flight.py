"""The rules about work in flight, where real programs cannot easily go; and their demos."""

import gzip
from contextlib import closing
from pathlib import Path
from unittest.mock import ANY

import pytest
import trio
from msgspec.structs import replace

from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from telemetry.events import Work
from telemetry.flight import Fault, Flight, Standstill, Suspects
from telemetry.native_hook.bindings import c, ffi
from tests.export.batches import GPU, SECOND, batch, device
from tests.support.segment import Follower


def still(seconds, launches=1):
    return Flight(
        standstills=(Standstill(GPU, 1, seconds * SECOND, Suspects(launches, ("k",), True)),)
    )


def diagnose(*flights, timed=lambda at: 10, **changes):
    """One batch a second, of a kernel that takes a second."""
    diagnosis, found = Diagnosis(Settings()), []
    for at, flight in enumerate(flights):
        work = Work(launches=1000, timed=timed(at), time_ns=timed(at) * SECOND)
        totals = batch(replace(device(), kernels={"k": work}), at_s=at)
        findings = diagnosis.add(replace(totals, flight=flight, **changes)).findings
        found.append([(each.kind, each.severity) for each in findings])
    return found


def test_launches_whose_ends_go_unseen_are_given_their_usual_time():
    assert diagnose(still(59), still(60)) == [[], [("stuck", "ERROR")]]
    assert diagnose(still(250, 101), still(260, 101)) == [[], [("stuck", "ERROR")]]


def test_a_queue_that_may_wait_for_a_slow_one_is_given_as_long():
    def both(seconds):
        waiting = Standstill(GPU, 2, seconds * SECOND, Suspects(1, ("k",), False))
        return Flight(standstills=(*still(seconds, 101).standstills, waiting))

    assert diagnose(both(250), both(260)) == [[], [("stuck", "ERROR")]]


def test_a_kernel_that_stays_while_other_queues_move_is_only_a_warning():
    assert diagnose(still(59), still(60), timed=lambda at: 10 + at)[1] == [("stuck", "WARN")]


def test_nothing_is_stuck_at_level_off():
    assert diagnose(still(600), level="off") == [[]]


def test_a_process_that_was_suspended_with_the_collector_is_not_stopped():
    def silent(*seconds):
        return diagnose(*(Flight(silent_ns=each * SECOND) for each in seconds))

    assert silent(0, 300, 0, 300, 0) == [[]] * 5
    assert silent(0, 300, 301, 0) == [[], [], [("stopped", "WARN")], []]


@pytest.mark.parametrize("place", ["over the strings", "beyond the file"])
def test_a_segment_that_lies_about_its_flight_harms_nothing(make_segment, follow, place):
    segment = make_segment()
    header = segment.header
    offset = header.layout.strings.offset + 4096
    ffi.memmove(segment.strings + 4096, b"\xff" * 4096, 4096)
    table = (offset, 50) if place == "over the strings" else (offset, 2**32 - 1)
    header.layout.standstills = header.layout.faults = table
    header.life, header.queue_count = c.GT_LIFE_RUNNING, 2**32 - 1
    queue = segment.queues[1]
    queue.id, queue.device, queue.submitted, queue.oldest_ns = 1, 1, 2**64 - 1, 1
    queue.suspect_count = 2**32 - 1

    totals = follow(segment).totals
    last = Diagnosis(Settings()).add(trio.run(lambda: totals.next_batch(ended=True)))

    assert len(last.flight.faults) == (2 if place == "over the strings" else 0)
    assert last.flight.cut_short["GPU-a"].names == ()
    assert all(finding.since_ns <= last.time_ns for finding in last.findings)


def test_a_kept_segment_still_tells_of_its_standstill_fault_and_end(tmp_path):
    kept = Path(__file__).parents[1] / "fixtures" / "segment-v1-flight.seg.gz"
    (path := tmp_path / "old.seg").write_bytes(gzip.decompress(kept.read_bytes()))
    with closing(Follower(path)) as follower:
        flight = follower.batch().flight

    gpu, both = "GPU-synthetic-0", Suspects(2, ("next", "spin"), True)
    assert flight.standstills == (Standstill(gpu, 1, 1_500_000_000, Suspects(1, ("spin",), True)),)
    assert flight.faults == (Fault(gpu, ANY, "AN_ERROR", "a cause", "Advice.", both),)
    assert flight.cut_short == {gpu: both}
