"""What earlier releases wrote must open, whole."""

import gzip
from contextlib import closing
from pathlib import Path

from telemetry.collector.clock import boot_ns
from telemetry.events import Memory, Work
from telemetry.native_hook.bindings import c
from tests.support.segment import SECOND, Follower

FIXTURES = Path(__file__).with_name("fixtures")


def moved_into_this_boot(segment):
    """Version 1's times are at these offsets, whatever the header says by now."""
    words = memoryview(segment).cast("Q")
    started, heartbeat, records = 144 // 8, 208 // 8, memoryview(segment).cast("I")[16] // 8
    shift = boot_ns() - SECOND - words[started]
    times = [started, heartbeat]
    for record in range(records, len(words) - 7, 8):
        kind = words[record] & 0xFFFF
        times += [record + n for n in {0: (), 1: (1, 2, 5, 6)}.get(kind, (1, 2))]
    for index in times:
        if words[index]:  # Zero is for a time that is not known.
            words[index] += shift
    return segment


def test_a_version_1_segment_reads_whole(tmp_path):
    path = tmp_path / "old.seg"
    stored = gzip.decompress((FIXTURES / "segment-v1.seg.gz").read_bytes())
    path.write_bytes(moved_into_this_boot(bytearray(stored)))

    with closing(Follower(path)) as follower:
        batch = follower.batch()

    host, gpu = batch.devices
    resource = batch.process.resource
    assert (resource["service.name"], resource["gputap.rank"]) == ("fixture", 3)
    assert (batch.level, batch.lost, len(batch.events)) == ("full", {}, 11)
    assert gpu.kernels == {"void gemm<float>(float*)": Work(3, timed=3, time_ns=6000)}
    assert gpu.graphs == {"1f2e3d4c": Work(1, timed=1, time_ns=2000)}
    assert gpu.copies == {"host_to_device": Work(1, bytes=512, timed=1, time_ns=2000)}
    assert gpu.memory == {"device": Memory(4096, 4196, 2, 1, {"out_of_memory": 1})}
    assert (host.memory["pinned"].live_bytes, gpu.busy_ns, gpu.queues_active) == (512, 8000, 1)
    assert (gpu.fills, gpu.counters, gpu.oldest_suspects, batch.notes) == (Work(), {}, (), ())


def test_every_format_version_has_a_fixture():
    kept = {path.name for path in FIXTURES.glob("segment-*")}
    assert kept >= {f"segment-v{version}.seg.gz" for version in range(1, c.GT_ABI_VERSION + 1)}
