"""What a collector makes of a good checkpoint."""

import random
import time

import pytest
from msgspec.structs import replace

from telemetry.collector.clock import boot_ns
from telemetry.collector.sharing.tenants import Spell, Tenants
from telemetry.events import Counter, Work
from telemetry.native_hook.bindings import c
from tests.restart.collectors import Names, checkpoint_files
from tests.support.segment import SECOND

US, MS = 1000, 1000_000


def kernels(batch):
    return batch.devices[-1].kernels


def promise(segment, op, launches):
    """Puts timed launches in flight."""
    segment.ops[op].launches += launches
    segment.ops[op].promised += launches


@pytest.mark.parametrize("seed", range(5))
def test_stopping_and_starting_changes_no_total(make_segment, start, seed):
    chance, twins = random.Random(seed), (make_segment(), make_segment())
    for segment in twins:
        for kind in (c.GT_OP_KERNEL, c.GT_OP_KERNEL, c.GT_OP_GRAPH, c.GT_OP_FILL):
            segment.add_op(b"k", kind)
        segment.add_counter(0, b"waves", 0, 0)
    steady, now_ns = start(twins[0]), 0
    for step in range(1, 20):
        for _ in range(chance.randrange(20)):
            op, weight = chance.randrange(4), chance.choice([1, 1, 7])
            begin_ns = now_ns + chance.randrange(3 * MS)
            now_ns = begin_ns + chance.choice([-1, *range(US, 2 * MS, 99 * US)])  # -1 is invalid.
            for segment in twins:
                segment.launch(op, begin_ns, now_ns, weight=weight, dispatch_ns=begin_ns - US)
        for segment in twins:
            segment.ops[1].launches += step
            segment.counters[0].sequence, segment.counters[0].sum = 2 * step, 100 * step
        expected, found = steady.batch(), start(twins[1]).export()

        # Busy time is left out: how many estimates fit depends on the clock.
        assert [replace(gpu, busy_ns=0) for gpu in found.devices] == [
            replace(gpu, busy_ns=0) for gpu in expected.devices
        ]
        assert (found.lost, found.events_before) == (expected.lost, expected.events_before)
    assert found.lost.keys() == {"invalid"}
    assert found.devices[-1].counters == {"k": {"waves": Counter(19, 1900)}}
    assert found.devices[-1].kernel_duration.exponential.counts


def test_records_drained_after_the_checkpoint_are_lost_once_and_estimated(make_segment, start):
    segment = make_segment()
    op, first = segment.add_op(b"k"), start(segment)
    segment.launch(op, 0, 100)
    first.export()
    for n in range(1, 6):
        segment.launch(op, n * US, n * US + 100)
    segment.write(type=c.GT_RECORD_FREE, begin_ns=boot_ns(), end_ns=boot_ns())
    first.batch()
    start(segment)  # This one is killed before it reads anything.

    second = start(segment).export()
    segment.die()
    third = start(segment).export()

    for batch in (second, third):
        assert kernels(batch) == {"k": Work(6, timed=1, estimated=5, time_ns=600)}
        assert (batch.devices[0].busy_ns, batch.devices[0].busy_estimated) == (600, True)
        assert (batch.lost, batch.events_before, batch.events) == ({"collector_restart": 6}, 1, [])


def test_a_kill_before_the_first_export_is_no_lost_checkpoint(make_segment, start, caplog):
    segment = make_segment()
    op, first = segment.add_op(b"k"), start(segment)
    segment.launch(op, 0, 100, weight=3)
    first.batch()
    segment.launch(op, 200, 300)

    batch = start(segment).batch()

    assert kernels(batch) == {"k": Work(4, timed=1, estimated=3, time_ns=400)}
    assert (batch.lost, batch.anew_ns, caplog.messages) == ({"collector_restart": 1}, 0, [])


def test_a_launch_in_flight_is_not_taken_for_a_lost_one(make_segment, start):
    segment = make_segment()
    ops, first = (segment.add_op(b"flying"), segment.add_op(b"lost")), start(segment)
    for op in ops:
        segment.launch(op, 0, 100)
    first.export()
    segment.launch(ops[1], 200, 300)
    first.batch()
    promise(segment, ops[0], 9)

    second = start(segment)
    assert [work.estimated for work in kernels(second.batch()).values()] == [0, 0]
    promise(segment, ops[0], -9)
    for _ in range(9):
        segment.launch(ops[0], 400, 500)
    batch = second.batch()

    assert kernels(batch) == {
        "flying": Work(10, timed=10, time_ns=1000),
        "lost": Work(2, timed=1, estimated=1, time_ns=200),
    }


def test_with_work_always_in_flight_the_ops_share_the_loss_and_no_more(make_segment, start):
    segment = make_segment()
    ops, first = (segment.add_op(b"flying"), segment.add_op(b"lost")), start(segment)
    for op in ops:
        segment.launch(op, 0, 100)
    first.export()
    for _ in range(30):
        segment.launch(ops[1], 200, 300)
    first.batch()
    promise(segment, ops[0], 2)

    second = start(segment)
    batch = [second.batch() for _ in range(3)][-1]
    assert sum(kernels(batch).values(), Work()).estimated == 30
    promise(segment, ops[0], -2)
    segment.launch(ops[0], 400, 500)
    segment.launch(ops[0], 500, 600)
    segment.die()
    batch = second.batch()

    assert sum(kernels(batch).values(), Work()) == Work(34, timed=4, estimated=30, time_ns=3400)
    assert batch.lost == {"collector_restart": 30}


def test_an_overlap_across_the_restart_is_busy_once(make_segment, start):
    segment = make_segment()
    op = segment.add_op(b"k")
    segment.launch(op, 0, 100)
    segment.launch(op, 1000, 2000)
    start(segment).export()
    segment.launch(op, 1500, 2500)
    assert start(segment).export().devices[0].busy_ns == 1600

    segment.launch(op, 0, 3000)
    assert start(segment).export().devices[0].busy_ns == 3000


def test_the_series_keep_their_start_resource_and_names(make_segment, start, monkeypatch):
    segment = make_segment()
    segment.launch(segment.add_op(b"old"), 0, 100)
    before = start(segment).export()
    segment.launch(segment.add_op(b"new"), 0, 100)
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + 3600 * SECOND)

    surroundings = {b"OTEL_RESOURCE_ATTRIBUTES": b"k8s.node.name=renamed"}
    after = start(segment, surroundings=surroundings, names=Names("()")).batch()

    assert after.process == before.process
    assert kernels(after).keys() == {"old", "new()"}


def shared_gpu():
    tenants, now_ns = Tenants(), boot_ns()
    tenants.note("GPU-a", "driver", Spell(0, now_ns, goes_on=True, by_driver=1), now_ns)
    return tenants


def test_samples_that_were_set_aside_stay_aside(make_segment, start):
    segment = make_segment()
    segment.header.source = segment.string(b"cuda")
    op = segment.add_op(b"k")
    for n in range(20):
        segment.launch(op, 9900 * MS + n * 100 * US, 9900 * MS + (n + 1) * 100 * US)
    segment.launch(op, 9990 * MS, 9990 * MS + 2550 * US)
    (before,) = start(segment, tenants=shared_gpu()).export().devices
    assert (before.sharing.set_aside, before.kernels["k"].time_ns) == (1, 2100 * US)
    segment.die()

    batch = start(segment).batch()

    (after,) = batch.devices
    assert (after.sharing, after.kernels) == (before.sharing, before.kernels)
    assert (after.busy_ns, batch.lost) == (before.busy_ns, {})


def test_an_ended_process_comes_again_with_the_same_final_values(make_segment, start):
    segment = make_segment()
    for launches in (3, 5, 7):
        segment.launch(segment.add_op(b"%d" % launches, launches=launches), 0, 10 * SECOND)
    promise(segment, 0, 1)
    segment.stall([0])
    segment.queues[1].submitted = 9
    segment.die()
    first = start(segment, tenants=shared_gpu()).export()
    assert first.lost == {"unfinished": 1}
    assert first.devices[0].sharing.time_ns

    again = start(segment, tenants=shared_gpu()).export()

    history = {"events": [], "events_before": 3, "lost_earlier": first.lost}
    assert again == replace(first, time_ns=again.time_ns, **history)


def test_an_exporters_part_outlasts_a_collector_that_has_no_use_for_it(make_segment, start):
    segment = make_segment()
    first = start(segment)
    first.checkpoints.keep(first.id, "mine.1", {"sent": 7})
    first.export()
    first.checkpoints.keep(first.id, "mine.1", {"sent": 8})
    start(segment).export()

    assert start(segment).checkpoints.restored(first.id, "mine.1", dict[str, int]) == {"sent": 7}


def test_nothing_is_written_when_nothing_has_changed(make_segment, start, tmp_path):
    life = start(make_segment())
    life.checkpoints.keep(life.id, "mine.1", 1)
    life.export()
    (path,) = checkpoint_files(tmp_path)
    path.write_bytes(b"untouched")

    life.checkpoints.keep(life.id, "mine.1", 1)
    life.checkpoints.save(life.id)

    assert path.read_bytes() == b"untouched"
