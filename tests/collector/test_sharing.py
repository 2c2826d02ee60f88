"""Processes that take turns on one GPU. The figures are an H200's."""

import io
import re
import time
from contextlib import closing, nullcontext

import pytest
import trio

from telemetry.cli.display.terminal import Page
from telemetry.cli.status.view import render_directory
from telemetry.cli.summary.view import render_summary
from telemetry.collector.clock import boot_ns
from telemetry.collector.gauges.nvidia_work import AtWork
from telemetry.collector.gauges.poll import Poll
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.sharing.outsiders import watch_outsiders
from telemetry.collector.sharing.tenants import Spell, Tenants
from telemetry.device_gauges import GpuGauges
from telemetry.events import Sharing, Work
from telemetry.exporters.metrics.points import ProcessPoints
from telemetry.exporters.status import DirectoryStatus, StatusBoard
from telemetry.exporters.summary import SummaryBuilder
from telemetry.names.demangler import Demangler
from telemetry.native_hook.bindings import c
from tests.gauges.drivers import H100_ID, StubNvml
from tests.support.segment import SECOND
from tests.support.tracing import wait_for

US, MS = 1000, 1000_000
TURN, WAIT = 2100 * US, 2450 * US


class Pod:
    def __init__(self, segment, source=b"cuda", gpu=b"GPU-a", kind=c.GT_OP_KERNEL, flags=0):
        segment.header.source, segment.devices[1].uuid = segment.string(source), segment.string(gpu)
        self.segment, self.op = segment, segment.add_op(b"k", kind, flags=flags)
        self.clock_ns = 0

    def run(self, *durations_ns, weight=1):
        for ns in durations_ns:
            self.segment.launch(self.op, self.clock_ns, self.clock_ns + ns, weight=weight)
            self.clock_ns += ns

    def take_turns(self, launches, own_ns, weight=1):
        """Each launch waits once for every turn that ends within it."""
        for i in range(launches // weight):
            self.run(own_ns + WAIT * ((i + 1) * own_ns // TURN - i * own_ns // TURN), weight=weight)

    @property
    def gpu(self):
        return self.batch.devices[-1]


class Node:
    def __init__(self, make_segment, cleanup):
        self._make_segment, self._cleanup = make_segment, cleanup
        self.tenants, self._totals = Tenants(), {}

    def pod(self, uid=1000, **options):
        pod = Pod(self._make_segment(lane_records=16384), **options)
        file = self._cleanup.enter_context(closing(SegmentFile(pod.segment.path, "all")))
        totals = ProcessTotals(file.reader, uid, {}, Demangler(), self.tenants)
        self._totals[pod] = totals, file
        trio.run(self._read, pod)
        return pod

    def beat(self):
        async def read_all():
            async with trio.open_nursery() as nursery:
                for pod in self._totals:
                    nursery.start_soon(self._read, pod)

        time.sleep(0.2)  # Busy time has to fit in the interval.
        trio.run(read_all)

    async def _read(self, pod):
        totals, file = self._totals[pod]
        file.reader.drain()  # As the pump would have.
        pod.batch = await totals.next_batch(ended=not file.is_alive())


@pytest.fixture
def node(make_segment, cleanup):
    return Node(make_segment, cleanup)


@pytest.mark.parametrize("weight", [1, 5])
@pytest.mark.parametrize("own_ns", [100 * US, 500 * US])
def test_each_pod_keeps_its_own_figure(node, own_ns, weight):
    shares = {node.pod(): 60 * MS, node.pod(kind=c.GT_OP_GRAPH): 20 * MS}
    for beats in (1, 2):
        for pod, busy_ns in shares.items():
            pod.take_turns(busy_ns // own_ns, own_ns, weight)
        node.beat()

        for pod, busy_ns in shares.items():
            work, sharing = (pod.gpu.kernels | pod.gpu.graphs)["k"], pod.gpu.sharing
            assert pod.gpu.busy_ns == work.time_ns == beats * busy_ns
            assert sharing.set_aside == beats * (busy_ns // weight // TURN)
            assert work.timed + sharing.set_aside == work.launches // weight
            assert work.timed + work.estimated == work.launches
            assert (sharing.uncertain_ns, sharing.kernels | sharing.graphs) == (0, set())
            assert sharing.time_ns > beats * 100 * MS
            assert pod.gpu.busy_estimated
            assert not pod.batch.lost


@pytest.mark.parametrize("neighbour", ["idle", "elsewhere", "copying", "gone"])
def test_a_slow_launch_is_real_where_nobody_else_works(node, neighbour):
    kind = c.GT_OP_FILL if neighbour == "copying" else c.GT_OP_KERNEL
    other = node.pod(gpu=b"GPU-b" if neighbour == "elsewhere" else b"GPU-a", kind=kind)
    if neighbour != "idle":
        other.run(MS)
    if neighbour == "gone":
        other.segment.header.heartbeat_ns = boot_ns()
        other.segment.die()
    pod = node.pod()
    pod.take_turns(10, 500 * US)
    node.beat()

    assert pod.gpu.kernels["k"] == Work(10, timed=10, time_ns=5 * MS + 2 * WAIT)
    assert pod.gpu.sharing == Sharing()
    assert not any(event.upper_bound for event in pod.batch.events)
    assert not [p for p in ProcessPoints().update(pod.batch) if "shared" in p.instrument.name]


def test_nothing_is_set_aside_once_the_neighbour_stops(node):
    pod, other = node.pod(), node.pod()
    other.run(MS)
    pod.take_turns(10, 500 * US)
    node.beat()
    sharing = pod.gpu.sharing

    pod.take_turns(10, 500 * US)
    node.beat()

    assert pod.gpu.sharing == sharing
    assert pod.gpu.busy_ns == pod.gpu.kernels["k"].time_ns == 10 * MS + 2 * WAIT


@pytest.mark.parametrize(
    ("short", "long", "options"),
    [
        pytest.param([], [10 * MS + 4 * WAIT] * 5, {}, id="longer than a turn"),
        pytest.param([20 * US] * 50, [WAIT] * 20, {}, id="too often"),
        pytest.param([20 * US] * 200, [50 * MS], {}, id="too long"),
        pytest.param([950 * US] * 9, [1050 * US], {}, id="hardly longer"),
        pytest.param([500 * US], [3 * MS], {}, id="too few"),
        pytest.param([500 * US] * 9, [3 * MS], {"source": b"hsa"}, id="no turns"),
    ],
)
def test_what_is_not_plainly_a_slice_stays_as_an_upper_bound(node, short, long, options):
    pod, other = node.pod(**options), node.pod()
    other.run(MS)
    pod.run(*short, *long)
    node.beat()

    sharing = pod.gpu.sharing
    assert pod.gpu.busy_ns == pod.gpu.kernels["k"].time_ns == sum(short + long)
    assert (sharing.set_aside, sharing.uncertain_ns, sharing.kernels) == (0, sum(long), {"k"})
    assert [e.end_ns - e.begin_ns for e in pod.batch.events if e.upper_bound] == long


@pytest.mark.parametrize("driver_agrees", [False, True])
def test_another_users_word_alone_marks_times_and_changes_none(node, driver_agrees):
    pod, other = node.pod(), node.pod(uid=1001)
    other.run(MS)
    pod.take_turns(10, 500 * US)
    if driver_agrees:
        now_ns = boot_ns()
        node.tenants.note("GPU-a", "driver", Spell(now_ns, now_ns, True, by_driver=1), now_ns)
    node.beat()

    expected = (5 * MS, set()) if driver_agrees else (5 * MS + 2 * WAIT, {"k"})
    assert (pod.gpu.kernels["k"].time_ns, pod.gpu.sharing.kernels) == expected


def test_a_kernel_in_a_graph_keeps_its_time_since_it_would_get_no_estimate(node):
    pod, other = node.pod(flags=c.GT_OP_IN_GRAPH), node.pod()
    other.run(MS)
    pod.take_turns(10, 500 * US)
    node.beat()

    assert (pod.gpu.kernels["k"].time_ns, pod.gpu.sharing.kernels) == (5 * MS + 2 * WAIT, {"k"})


def test_a_slice_that_holds_up_two_queues_is_taken_from_busy_time_once(node):
    pod, other = node.pod(), node.pod()
    other.run(MS)
    for _queue in range(2):
        pod.clock_ns = 0
        pod.take_turns(100, 100 * US)
    node.beat()

    assert pod.gpu.kernels["k"].time_ns == 20 * MS
    # The estimates of the eight that were set aside are not known to overlap.
    assert pod.gpu.busy_ns == (96 + 8) * 100 * US


def test_those_who_have_gone_are_forgotten():
    tenants, spell = Tenants(), Spell(0, SECOND, goes_on=True)
    tenants.note("GPU-a", "lost", spell, SECOND)
    assert tenants.neighbours("GPU-a", "me", spell) == (1, SECOND)

    tenants.note("GPU-b", "me", None, 9 * SECOND)

    assert tenants.neighbours("GPU-a", "me", spell) == (0, 0)


@pytest.mark.parametrize(("by_driver", "neighbours"), [(1, 2), (2, 2), (3, 3)])
def test_a_neighbour_that_the_driver_sees_too_counts_once(by_driver, neighbours):
    tenants, spell = Tenants(), Spell(0, SECOND, goes_on=True)
    for tenant in "one", "another":
        tenants.note("GPU-a", tenant, spell, SECOND)
    tenants.note("GPU-a", "driver", Spell(0, SECOND, True, by_driver), SECOND)

    assert tenants.neighbours("GPU-a", "me", spell) == (neighbours, SECOND)


@pytest.mark.parametrize(("level", "asks"), [(c.GT_LEVEL_OFF, False), (c.GT_LEVEL_LIGHT, True)])
def test_the_driver_is_not_asked_for_a_process_at_off(node, level, asks):
    node.pod().segment.header.level = level
    node.tenants.time_sliced = trio.Event()
    node.beat()

    assert node.tenants.time_sliced.is_set() == asks


def test_the_summary_and_status_say_so(node, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    short, long = node.pod(), node.pod(kind=c.GT_OP_GRAPH)
    builder, board, screen = SummaryBuilder(), StatusBoard(), io.StringIO()
    for pod in short, long:
        board.add(pod.batch)
    short.take_turns(100, 500 * US)
    long.take_turns(10, 10 * MS)
    node.beat()
    for pod in short, long:
        builder.add(pod.batch)
        board.add(pod.batch)

    render_summary(Page(screen), builder.finish(None), "job")
    render_directory(Page(screen), DirectoryStatus("d", 1, None, board.processes(0)))

    text = " ".join(screen.getvalue().split())
    assert re.search(r"busy ≤\d+% of .* · shared .* k 10 ≤215 ms .* k 100 ~50.0 ms", text)
    assert "Times leave out 23 samples that held another's time slice" in text
    assert "≤ may include another process's time" in text
    assert re.search(r"GPU-a ~\S+% .* GPU-a ≤\d+%", text)
    assert text.count("shares GPU-a with another process at work") == 2
    assert text.count("its times may include the other's") == 1


@pytest.mark.parametrize(
    ("holders", "counts"),
    [({1, 2}, [2, 2, 2, 1]), ({1}, [2, 1, 1, 1])],
    ids=["goes idle", "ends"],
)
def test_a_neighbour_that_the_driver_misses_is_remembered_unless_it_has_ended(holders, counts):
    at_work = AtWork()

    first = at_work.count({1, 2}, {1, 2}, 0)

    assert [first, *(at_work.count({1}, holders, now_s) for now_s in (1, 2, 3))] == counts


def test_the_driver_tells_of_a_neighbour_that_is_not_traced(
    gputap, make_segment, tmp_path_factory, monkeypatch
):
    nvml = StubNvml(tmp_path_factory.mktemp("nvml"), monkeypatch)
    nvml.set(0, at_work=1)
    pod = Pod(make_segment(), gpu=H100_ID.encode())
    pod.segment.stall([pod.op])  # Which is work that goes on.
    gputap.collector(env=nvml.variables)

    def is_shared():
        return any(gpu["shared"] for process in gputap.processes() for gpu in process["gpus"])

    wait_for(lambda: len(nvml.pids("ask")) > 4, timeout=60)
    assert not is_shared()
    nvml.set(0, at_work=2)
    wait_for(is_shared, timeout=60)


async def test_a_resting_driver_is_asked_in_time_for_the_first_work(autojump_clock):
    class Driver(nullcontext):
        asked = 0

        async def ask(self, question):
            self.asked += 1
            await trio.sleep(0.1)
            return Poll([GpuGauges("GPU-a", "NVIDIA", "", {"processes": 2})])

    async def idle_for(seconds):
        for _ in range(seconds):
            tenants.time_sliced.set()
            await trio.sleep(1)

    tenants, driver = Tenants(), Driver()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(watch_outsiders, tenants, driver)
        await idle_for(15)
        before_rest = driver.asked
        await idle_for(45)
        assert driver.asked == before_rest > 0

        tenants.note("GPU-a", driver, None, boot_ns())
        await tenants.hear_driver()
        spell = Spell(boot_ns() - 10**9, boot_ns(), goes_on=True)
        assert tenants.neighbours("GPU-a", "us", spell)[0] == 1
        nursery.cancel_scope.cancel()
