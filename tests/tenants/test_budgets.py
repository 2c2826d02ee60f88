"""What the collector has only so much of is shared by tenant, however many processes each has."""

import logging
from pathlib import Path

import pytest
import trio
from msgspec.structs import replace

from telemetry.cli.display.process_log import MOST_LINES, ProcessLog
from telemetry.collector import recent_tapes
from telemetry.collector.checkpoint.room import MAX_BYTES_OF_A_GUEST, GuestRoom
from telemetry.collector.levels import OperatorLevels, Wish
from telemetry.collector.origin import user_origin
from telemetry.collector.quotas import MAX_PROCESSES, Quotas
from telemetry.collector.recent_tapes import RecentTapes
from telemetry.config import Settings
from telemetry.events import Process
from telemetry.exporters.flight_recorder import FlightRecorder
from telemetry.exporters.metrics import instruments
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.metrics.series_shares import SeriesShares
from telemetry.exporters.otlp import ended_queue
from telemetry.exporters.otlp.backlog.fair_queue import FairQueue
from telemetry.exporters.perfetto.dump_folder import DumpFolder
from telemetry.exporters.prometheus.ended import EndedProcesses
from telemetry.exporters.prometheus.text import Source
from telemetry.exporters.traces.fair_shares import FairShares
from telemetry.native_hook.tape import Tape
from tests.diagnosis.test_outlets import STUCK
from tests.export.batches import batch


def test_series_are_divided_between_tenants_before_processes():
    shares = SeriesShares()
    shares.enter("modest", "a", 400)
    for number in range(100):
        shares.enter(str(number), "b", 400)

    assert (shares.share("a", 1000), shares.share("b", 1000)) == (None, 6)
    for number in range(99):
        shares.withdraw(str(number))
    assert shares.share("b", 1000) is None


def test_a_stream_of_newcomers_does_not_take_a_neighbours_spans():
    shares, given = FairShares(rate=100, round_s=1), []
    for now_s in range(10):
        for number in range(50):
            who = f"{now_s}-{number}"
            shares.spend(who, shares.allowance(who, 100, now_s, "crowd"), "crowd")
        given.append(shares.allowance("one", 20, now_s, "quiet"))
        shares.spend("one", given[-1], "quiet")

    assert given[1:] == [20] * 9


def test_a_full_queue_sheds_from_the_tenant_that_filled_it():
    queue = FairQueue(max_bytes=100, max_count=1000)
    for _ in range(4):
        queue.add("quiet", "one", 10, tenant="a")
    for number in range(100):
        queue.add("crowd", str(number), 5, tenant="b")

    assert set(queue.shed()) == {"crowd"}
    assert queue.size == 100


async def test_ended_processes_push_only_their_own_tenants_off_the_page():
    gone, source = [], Source({}, [Point(instruments.EVENTS_LOST, {}, 1)] * 9)
    ended = EndedProcesses(100, gone.append)
    ended.add("quiet", "a", source)

    for number in range(50):
        ended.add(str(number), "b", source)

    assert gone == [str(number) for number in range(41)]


class Ended:
    sending = refused = False
    packed = bytes(1 << 20)

    def __init__(self, instance_id, tenant):
        self.instance_id, self.tenant = instance_id, tenant

    def pack(self):
        pass


async def test_an_outage_costs_the_totals_of_the_tenant_with_the_most_waiting():
    given_up = []
    queue = ended_queue.EndedQueue(given_up.append)
    for number in range(40):
        queue.add(Ended(str(number), "crowd"))

    queue.add(Ended("late", "quiet"))

    assert {each.tenant for each in given_up} == {"crowd"}
    assert "late" in [each.instance_id for each in queue.take_fresh(100)]


async def test_each_user_leaves_room_for_the_next():
    quotas, taken = Quotas(), []
    for uid in (61001, 61002):
        quota = quotas.of(user_origin(uid, among_many=False))
        while not quotas.exceeded_by(quota):
            quota.live, quotas.live = quota.live + 1, quotas.live + 1
        taken.append(quota.live)

    assert taken == [MAX_PROCESSES // 2, MAX_PROCESSES // 4]


def test_a_guests_checkpoints_have_a_bound_of_their_own():
    room, half = GuestRoom(), MAX_BYTES_OF_A_GUEST // 2
    fits = [room.take(Path(name), "a", half) for name in ("1", "2", "2", "3")]

    assert fits == [True, True, True, False]
    assert room.take(Path("4"), "b", half)
    room.give_back(Path("1"))
    assert room.take(Path("3"), "a", half)


def test_many_guests_checkpoints_leave_room_for_another():
    room = GuestRoom()
    taken = sum(room.take(Path(str(n)), str(n // 32), 1 << 20) for n in range(32 * 20))

    assert 200 < taken < 256
    assert room.take(Path("late"), "quiet", 64 << 10)


def test_a_crowd_takes_neither_a_neighbours_recent_events_nor_its_last_ones(
    make_segment, follow, monkeypatch
):
    monkeypatch.setattr(recent_tapes, "_ALL_RECORDS", 1024)
    monkeypatch.setattr(recent_tapes, "_ENDED_BYTES", 80 << 10)
    recent, quiet, crowd = RecentTapes(), make_segment(lane_records=512), make_segment()
    op, reader = quiet.add_op(b"k"), follow(quiet).file.reader

    def name(records):
        return Tape(records, {op: ("kernel", "k", "gpu")}, [], 0)

    recent.add("quiet", reader, name, "a")
    for number in range(40):
        recent.add(str(number), follow(crowd).file.reader, name, "b")
    for _ in range(500):
        quiet.launch(op, 0, 1)
    reader.drain()
    recent.retire("quiet")
    for number in range(40):
        recent.retire(str(number))

    assert len(list(recent.tape_of("quiet").events())) == 500
    assert (recent.tape_of("0"), bool(recent.tape_of("39"))) == (None, True)


async def test_a_crowds_findings_leave_a_neighbours_history_and_trace(tmp_path):
    flight = FlightRecorder(lambda _: Tape(b"", {}, [], 0))
    folder = DumpFolder(Settings(dump_dir=str(tmp_path), shutdown_timeout_s=60), flight)

    def end_stuck(pids, tenant):
        for pid in pids:
            each = batch(name=f"{pid:08}", findings=(STUCK,), ended=True)
            flight.add(each := replace(each, process=replace(each.process, tenant=tenant)))
            folder.add(each)

    end_stuck([0], "quiet")
    for first in range(1, 300, 100):
        end_stuck(range(first, first + 100), "crowd")
        folder.close()
        await folder.run()
        folder._writing = trio.CancelScope()

    names = [path.name for path in await trio.Path(tmp_path).iterdir()]
    assert (len(names), sum(name.endswith("-00000000.pftrace") for name in names)) == (32, 1)
    assert len(flight.histories(lambda process: process.tenant == "quiet")) == 1


def test_a_tenant_with_much_to_tell_does_not_drown_the_log(caplog):
    log = ProcessLog()
    resource = {"k8s.namespace.name": "ml", "k8s.pod.name": "b", "k8s.container.name": "main"}

    for _ in range(1000):
        log.tell(Process("", "", 1, 0, "loud", 0, {}, tenant="pod ml/a"), logging.WARNING, ": x")
    log.tell(Process("", "", 1, 0, "train", 0, resource, tenant="pod ml/b"), logging.WARNING, ": y")

    assert len(caplog.messages) == MOST_LINES + 2
    assert caplog.messages[-2].startswith("pod ml/a has much to tell")
    assert caplog.messages[-1] == "train (PID 1 in ml/b, main): y"


@pytest.mark.parametrize(
    ("configured", "at_run_time", "of_pod", "wish"),
    [
        ("off", None, None, Wish("off")),
        ("off", "light", None, Wish("light")),
        (None, None, "full", Wish("light")),
        (None, "off", "light", Wish("off", is_switched_off=True)),
        ("light", None, "off", Wish("off", is_switched_off=True)),
    ],
)
def test_whose_level_holds(configured, at_run_time, of_pod, wish):
    assert OperatorLevels(configured, "light", at_run_time).wish_for(of_pod) == wish
