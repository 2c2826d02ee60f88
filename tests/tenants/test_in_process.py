"""The collector's limits and levels, on hand-made segments in pods' folders."""

import threading
from collections import Counter
from contextlib import closing

import pytest
import trio

from telemetry.collector import memory, quotas
from telemetry.collector.collect import Collector
from telemetry.collector.follower import Manner
from telemetry.collector.levels import LevelRequest, OperatorLevels
from telemetry.collector.segment_file import SegmentFile
from telemetry.native_hook.bindings import ffi
from telemetry.native_hook.reader import Pump
from telemetry.pace.ranks import job_of
from tests.support.segment import HandMadeSegment
from tests.support.tracing import wait_for
from tests.tenants.rig import Pod


@pytest.fixture
def segment_in(node, cleanup):
    def make(pod, **options):
        return cleanup.enter_context(closing(HandMadeSegment(pod.segments, **options)))

    return make


@pytest.fixture
def first_batches(node, nursery):
    """Starts a collector. Returns it, and by tenant the first batch of so many processes."""

    async def start(count):
        collector = Collector(node.directory, Manner("metrics"), OperatorLevels(None, None))
        send, receive = trio.open_memory_channel(1000)
        await nursery.start(collector.run, send)
        firsts = {}
        while len(firsts) < count:
            batch, _ = await receive.receive()
            firsts.setdefault(batch.process.instance_id, batch)
        by_tenant = {}
        for batch in firsts.values():
            by_tenant.setdefault(batch.process.tenant, []).append(batch)
        return collector, by_tenant

    return start


async def test_the_operators_off_ends_a_users_change(node, segment_in, first_batches):
    segment = segment_in(Pod(node.directory, "a"))
    collector, batches = await first_batches(1)
    request = LevelRequest("full", 3600, [batches["pod team-a/a"][0].process.instance_id])

    with closing(SegmentFile(segment.path, "totals")) as file:
        collector.change_levels(request, 0)
        collector.set_level("light")
        assert file.control().requested == "full"
        collector.set_level("off")
        assert collector.change_levels(request, 0).switched_off == request.instance_ids
        assert (file.control().requested, file.control().until_ns) == ("off", 0)
        collector.set_level(None)
        assert file.control().requested is None


async def test_when_memory_is_full_the_namespace_with_the_most_loses_a_process(
    node, segment_in, nursery, monkeypatch
):
    def add_kinds(segment, count):
        for number in range(count):
            segment.add_op(b"k%d" % number, launches=1)

    add_kinds(segment_in(Pod(node.directory, "quiet", "blue")), 100)  # The heaviest process.
    crowd = [segment_in(Pod(node.directory, f"loud-{number}", "red")) for number in range(10)]
    collector = Collector(node.directory, Manner("metrics"), OperatorLevels(None, None))
    send, receive = trio.open_memory_channel(1000)
    await nursery.start(collector.run, send)
    lasts, seen = {}, Counter()
    while len(lasts) < 11:
        batch, _ = await receive.receive()
        lasts[batch.process.tenant] = batch

    monkeypatch.setattr(memory, "MAX_BYTES", 1100 << 10)
    for segment in crowd:
        add_kinds(segment, 20)
    while any(seen[name] < 3 and not lasts[name].ended for name in lasts):
        batch, _ = await receive.receive()
        lasts[batch.process.tenant] = batch
        seen[batch.process.tenant] += 1

    quiet = lasts.pop("pod blue/quiet")
    assert (quiet.ended, len(quiet.devices[-1].kernels)) == (False, 100)
    assert Counter(batch.reason for batch in lasts.values()) == {
        "": 3,
        "the collector's memory is full, and namespace red has the most": 7,
    }


async def test_ended_processes_that_would_not_fit_together_wait_their_turn(
    node, segment_in, first_batches, monkeypatch
):
    monkeypatch.setattr(memory, "MAX_BYTES", 1 << 20)
    pod = Pod(node.directory, "a")
    for segment in map(segment_in, [pod] * 12):
        segment.add_op(b"k", launches=1)
        segment.die()

    _, batches = await first_batches(12)

    assert [len(batch.devices) for batch in batches["pod team-a/a"]] == [1] * 12


@pytest.mark.parametrize("load", ["nothing", "names", "counters"])
async def test_names_and_counters_weigh_too(node, segment_in, nursery, monkeypatch, load):
    segment = segment_in(Pod(node.directory, "a"))
    op = segment.add_op(b"k" * (60_000 if load == "names" else 1), launches=1)
    for number in range(32 * (load == "counters")):
        segment.add_counter(op, b"c%d" % number, 1, 1)
    enough = memory.PROCESS_BYTES + 2 * memory.DEVICE_BYTES + 2 * memory.KIND_BYTES
    monkeypatch.setattr(memory, "MAX_BYTES", enough)
    collector = Collector(node.directory, Manner("metrics"), OperatorLevels(None, None))
    send, receive = trio.open_memory_channel(1000)
    await nursery.start(collector.run, send)

    is_evicted = (await receive.receive()).batch.ended or (await receive.receive()).batch.ended

    assert is_evicted == (load != "nothing")


async def test_a_pod_may_have_only_so_much_mapped(
    node, segment_in, first_batches, monkeypatch, caplog
):
    loud, quiet = Pod(node.directory, "loud"), Pod(node.directory, "quiet")
    segments = [segment_in(pod) for pod in (loud, loud, loud, quiet)]
    monkeypatch.setattr(quotas, "MAX_MAPPED_BYTES", 2 * segments[0].header.size)

    _, batches = await first_batches(3)

    assert {name: len(own) for name, own in batches.items()} == {
        "pod team-a/loud": 2,
        "pod team-a/quiet": 1,
    }
    assert "GiB of segments; the rest wait their turn" in caplog.text


async def test_pods_are_ranks_of_one_job_only_within_a_namespace(node, segment_in, first_batches):
    claims = b"RANK=0\0TORCHELASTIC_RUN_ID=job\0OTEL_RESOURCE_ATTRIBUTES=k8s.namespace.name=red\0"
    for name, namespace in [("a", "red"), ("b", "red"), ("c", "blue")]:
        segment_in(Pod(node.directory, name, namespace), environment=claims)

    _, batches = await first_batches(3)

    jobs = {tenant: job_of(batch.process) for tenant, (batch,) in batches.items()}
    assert jobs["pod red/a"] == jobs["pod red/b"] != jobs["pod blue/c"]


def test_rings_that_overrun_their_guests_turn_are_all_drained_in_later_ones(make_segment, cleanup):
    records, pump = 1 << 16, Pump()
    segments = [make_segment(lanes=1, lane_records=records) for _ in range(12)]
    for segment in segments:
        segment.launch(segment.add_op(b"k"), 1000, 2000)
        record = ffi.buffer(segment.records)[:]
        ffi.memmove(segment.records, record * records, len(record) * records)
        segment.lanes[0].head = records << 1
    files = [cleanup.enter_context(closing(SegmentFile(each.path, "metrics"))) for each in segments]
    for file in files:
        pump.add(file.reader, guest=2 if file is files[-1] else 1)
    pumping = threading.Thread(target=pump.run)
    cleanup.callback(pumping.join)
    cleanup.callback(pump.stop)

    pumping.start()

    wait_for(lambda: all(each.read_positions[0] == records for each in segments))
