"""A segment can hold anything, and change at any moment."""

import io
import os
import random
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import pytest

from telemetry.cli.display.terminal import Page
from telemetry.cli.summary.view import render_summary
from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from telemetry.errors import SegmentError
from telemetry.events import Work
from telemetry.exporters.flight_recorder import moment_of, unfinished_in
from telemetry.exporters.metrics.points import ProcessPoints
from telemetry.exporters.otlp.encode_metrics import Origin, encode_points
from telemetry.exporters.summary import SummaryBuilder
from telemetry.native_hook.bindings import c, ffi
from tests.support.commands import synth
from tests.support.segment import SECOND, Follower, HandMadeSegment
from tests.support.tracing import wait_for


def test_impossible_records_are_counted_and_kept_out_of_times_and_spans(make_segment, follow):
    segment = make_segment()
    op = segment.add_op(b"k")
    zero = -segment.started_ns
    for begin, end in [(zero, zero), (zero, 50), (90, 80), (10, 2**63), (10, 99 * SECOND)]:
        segment.launch(op, begin, end)
    segment.write(type=c.GT_RECORD_LAUNCH, launch={"op": 99, "weight": 1})
    segment.write(type=0)
    segment.write(type=1000)  # A later release's, which is no fault.
    segment.launch(op, 100, 140)

    batch = follow(segment).batch()

    assert batch.lost == {"invalid": 7}
    assert batch.devices[0].kernels["k"] == Work(6, timed=1, estimated=5, time_ns=240)
    assert [event.end_ns - event.begin_ns for event in batch.events] == [40]


def test_a_lane_with_an_impossible_head_is_skipped_and_then_works(make_segment, follow):
    segment = make_segment()
    op, follower = segment.add_op(b"k"), follow(segment)
    segment.lanes[0].head = 2**40
    assert follower.batch().lost == {"invalid": 1}

    segment.launch(op, 0, 10)
    assert follower.gpu().kernels["k"].timed == 1


def test_counters_that_go_backwards_are_not_followed_down(make_segment, follow):
    segment = make_segment()
    op, follower = segment.add_op(b"k", launches=9), follow(segment)
    follower.batch()
    segment.ops[op].launches = 2
    assert follower.gpu().kernels["k"].launches == 9


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda header: setattr(header, "magic", 0), "is not a segment"),
        (lambda header: setattr(header, "abi_version", 99), "format 99.*upgrade the collector"),
        (lambda header: setattr(header, "size", 2**40), "is damaged"),
        (lambda header: setattr(header.layout.ops, "offset", 2**32 - 64), "is damaged"),
        (lambda header: setattr(header.layout.counters, "offset", 2**32 - 64), "is damaged"),
        (lambda header: setattr(header.layout.counters, "capacity", 2**31), "is damaged"),
        (lambda header: setattr(header.layout.records, "capacity", 6), "is damaged"),
        (lambda header: setattr(header.layout.read_positions, "capacity", 0), "is damaged"),
    ],
)
def test_a_bad_header_is_refused_with_the_reason(make_segment, follow, damage, message):
    segment = make_segment()
    damage(segment.header)
    with pytest.raises(SegmentError, match=message):
        follow(segment)


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_gives_a_batch_or_a_refusal_and_never_a_crash(tmp_path, seed):
    rng, batches = random.Random(seed), 0
    for _ in range(60):
        with closing(HandMadeSegment(tmp_path, lane_records=8)) as segment:
            for n in range(8):
                segment.launch(segment.add_op(b"k%d" % n), n, 2 * n, lane=n % 2)
                segment.add_counter(n, b"WAVES", 1, n)
            segment.stall([1, 2, segment.add_op(b"", c.GT_OP_FILL)])
            layout = segment.header.layout
            targets = [
                (0, ffi.sizeof("struct gt_header")),
                (layout.devices.offset, 640),
                (layout.ops.offset, 512),
                (layout.queues.offset, 512),
                (layout.counters.offset, 256),
                (layout.lanes.offset, segment.header.size - layout.lanes.offset),
            ]

            def damage(memory=segment.memory, targets=targets):
                for start, length in rng.choices(targets, k=rng.choice([3, 40])):
                    memory[start + rng.randrange(length)] = rng.choice([0, 1, 2, 3, 128, 255])

            damage()
            builder, points = SummaryBuilder(), ProcessPoints()
            diagnosis = Diagnosis(Settings(stuck_after_s=0.001, slow_after_s=0.001))
            with suppress(SegmentError), closing(Follower(segment.path)) as follower:
                for _ in range(3):
                    builder.add(batch := diagnosis.add(follower.batch()))
                    assert msgspec.msgpack.encode((moment_of(batch), unfinished_in(batch)))
                    assert list(encode_points(Origin.of(batch), points.update(batch)))
                    batches += 1
                    damage()
            summary = builder.finish(None)
            assert msgspec.json.encode(summary)
            render_summary(Page(io.StringIO()), summary, "job")
    assert batches > 50


def test_a_neighbour_that_truncates_and_litters_changes_nothing(gputap, make_segment):
    collector = gputap.collector()
    hostile = make_segment()
    hostile.add_op(b"k", launches=3)
    wait_for(lambda: [process["kernels"] for process in gputap.processes()] == [3])
    folder = hostile.path.parent
    shutil.copy(hostile.path, gputap.directory / "copy")
    (gputap.directory / "copy").rename(folder / f"{'c' * 32}.seg")
    os.mkfifo(folder / f"{'a' * 32}.seg")
    (folder / f"{'b' * 32}.seg").symlink_to(hostile.path)
    assert "claims another process's identity" in collector.stderr.readline()
    os.truncate(hostile.path, 100)

    gputap.finish(gputap.spawn(synth(1000)))
    collector.terminate()
    result = gputap.finish(collector)

    assert result.returncode == 0
    assert "was truncated" in result.stderr
    assert "train (PID 1234) ended: 3 kernels" in result.stderr
    assert "as far as it was traced (its segment was truncated)" in result.stderr
    assert "ended: 1,000 kernels, 0 events lost" in result.stderr


def test_overlapping_names_cannot_take_more_memory_than_their_table(make_segment, follow):
    segment = make_segment()
    text = segment.string(random.Random(0).randbytes(60_000))
    for n in range(100):
        segment.ops[segment.add_op(b"", launches=1)].name = text - n

    kernels = follow(segment).gpu().kernels

    assert (len(kernels), kernels["_OTHER"].launches) == (3, 98)


def test_a_segment_with_holes_is_refused_before_reading_fills_them(follow):
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as directory,
        closing(HandMadeSegment(Path(directory), lane_records=1024)) as segment,
    ):
        subprocess.run(
            ["fallocate", "--punch-hole", "-o", "100K", "-l", "64K", segment.path], check=True
        )
        with pytest.raises(SegmentError, match="is damaged"):
            follow(segment)
