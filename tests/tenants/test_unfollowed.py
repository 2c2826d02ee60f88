"""The level of a process that waits its turn, or is no longer followed."""

from contextlib import closing

import pytest

from telemetry.collector import waiting_room
from telemetry.collector.directory import segment_paths
from telemetry.collector.levels import Wish
from telemetry.collector.segment_file import SegmentFile
from telemetry.native_hook.bindings import c
from tests.support.tracing import wait_for
from tests.tenants.rig import ALICE, COLLECTOR, Pod, launch, log_of, series

ONE_AT_A_TIME = "from telemetry.collector import quotas; quotas.MAX_MAPPED_BYTES = 1"
LITTLE_MEMORY = "from telemetry.collector import memory; memory.MAX_BYTES = 400 << 10"
MANY_KERNELS = """
print("ready")
for line in sys.stdin:
    for number in range(int(line)):
        launch(1, b"k%d" % number)
    print("done")
"""


@pytest.fixture
def pod(node):
    return Pod(node.directory, "a")


@pytest.fixture
def start(node, pod, cleanup):
    """Gives a workload a `level`, which can be read even after its segment is removed."""

    def start(*body):
        before = set(segment_paths(pod.segments))
        workload = node.workload(ALICE, pod.env, *body)
        (path,) = set(segment_paths(pod.segments)) - before
        segment = cleanup.enter_context(closing(SegmentFile(path, "totals")))
        workload.level = lambda: segment.control().level
        return workload

    return start


def test_a_waiting_process_obeys_the_switch_and_keeps_its_counts(node, pod, start):
    collector, followed = node.collect(first=ONE_AT_A_TIME), start()
    launch(followed, 1)
    wait_for(lambda: series(collector))
    waiting = start()
    launch(waiting, 7)

    pod.set_level("off")
    wait_for(lambda: waiting.level() == "off")
    node.command(COLLECTOR, "level", "full", waiting.pid)
    wait_for(lambda: waiting.level() == "off")
    pod.set_level(None)
    wait_for(lambda: waiting.level() == "light")

    launch(waiting, 5)
    followed.stdin.close()
    wait_for(lambda: 12 in [each["value"] for each in series(collector)])
    assert "the rest wait their turn" in log_of(collector)


def test_an_evicted_process_is_set_to_off(node, start):
    collector, heavy, light = node.collect(first=LITTLE_MEMORY), start(MANY_KERNELS), start()
    launch(light, 1)
    wait_for(lambda: series(collector))

    launch(heavy, 300)

    wait_for(lambda: heavy.level() == "off")
    assert light.level() == "light"
    assert "is no longer followed" in log_of(collector)


async def test_visits_are_few_and_only_the_living_get_another(
    make_segment, monkeypatch, mock_clock
):
    live, dead = ([make_segment() for _ in range(3)] for _ in range(2))
    for segment in dead:
        segment.die()
    (junk := live[0].path.with_name("junk.seg")).touch()
    waiting, opened = {junk, *(each.path for each in live + dead)}, []
    monkeypatch.setattr(waiting_room, "VISITS_PER_S", 4)
    monkeypatch.setattr(
        waiting_room,
        "SegmentFile",
        lambda path, depth: opened.append(path) or SegmentFile(path, depth),
    )
    room, so_far = waiting_room.WaitingRoom(), []

    for seconds in (0, 0.5, 0.5, 1):
        mock_clock.jump(seconds)
        room.uphold_level(waiting, Wish("off", is_switched_off=True))
        so_far.append(len(opened))

    assert so_far == [4, 4, 7, 10]
    assert (set(opened[:7]), set(opened[7:])) == (waiting, {each.path for each in live})
    asked = [each.header.control.level_request for each in live + dead]
    assert asked == [c.GT_LEVEL_OFF] * 3 + [0] * 3
