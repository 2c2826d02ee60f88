"""A bug that one process brings out, in any stage, costs that process and no other."""

import re

import pytest
import trio

from telemetry import faults
from telemetry.collector import follower
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.recent_tapes import RecentTapes
from telemetry.diagnosis.rule import Node
from telemetry.exporters.flight_recorder import FlightRecorder
from telemetry.exporters.metrics.points import ProcessPoints
from telemetry.exporters.otlp.backlog import backlog
from telemetry.exporters.otlp.log_sender import LogSender
from telemetry.exporters.otlp.metric_sender import MetricSender
from telemetry.exporters.otlp.span_sender import SpanSender
from telemetry.exporters.prometheus.shelf import Shelf
from telemetry.exporters.status import StatusBoard
from telemetry.native_hook.bindings import c
from tests.fuzz import collecting

ODD, SOUND = 666, 1234
STAGES = [
    (ProcessTotals, "next_batch"),
    (Node, "add"),
    (StatusBoard, "add"),
    (FlightRecorder, "add"),
    (Shelf, "put"),
    (MetricSender, "put"),
    (SpanSender, "put"),
    (LogSender, "put"),
    (ProcessPoints, "update"),
    (backlog, "encode_trace"),
]


def spoil(monkeypatch, owner, name):
    sound = getattr(owner, name)

    def spoiled(*arguments, **options):
        subject = arguments[-1]
        if subject.process.pid == ODD and getattr(subject, "devices", True):
            raise OverflowError("odd figures")
        return sound(*arguments, **options)

    monkeypatch.setattr(owner, name, spoiled)


@pytest.mark.parametrize(("owner", "name"), STAGES)
def test_the_process_is_dropped_and_its_neighbour_is_delivered(
    tmp_path, make_segment, monkeypatch, caplog, outliving_faults, owner, name
):
    spoil(monkeypatch, owner, name)
    odd, sound = make_segment(pid=ODD), make_segment(pid=SOUND)
    for segment, kernel in ((odd, b"odd"), (sound, b"sound")):
        segment.launch(segment.add_op(kernel), 1000, 2000)

    async def scene():
        async with collecting.collector(tmp_path, spans="all") as running:
            with trio.fail_after(60):
                while odd.path.exists():
                    await running.beat()
                    await running.http(b"GET /metrics HTTP/1.0\r\n\r\n")
            page = await running.http(b"GET /metrics HTTP/1.0\r\n\r\n")
            return running, page.decode(), await running.ask(b"status\n")

    running, page, status = collecting.run(scene)

    lasts = {batch.process.pid: batch for batch in running.batches}
    assert (lasts[ODD].reason, lasts[SOUND].ended) == (faults.DROPPED, False)
    assert [each.header.control.level_request for each in (odd, sound)] == [c.GT_LEVEL_OFF, 0]
    assert re.findall(rb'"pid":(\d+)', status) == [b"%d" % SOUND]
    assert re.search(r'gputap_kernel_launches_total{.*"sound".*} 1\n', page)
    assert re.search(r"gputap_collector_faults_total{.*} [1-9]", page)
    assert b"sound" in b"".join(running.receiver.accepted("metrics"))
    assert b"sound" in b"".join(running.receiver.accepted("traces"))
    said = [each for each in caplog.messages if "OverflowError('odd figures') at test_" in each]
    assert len(set(said)) == len(said) > 0


def test_a_fault_in_diagnosing_a_last_batch_does_not_cost_its_totals(
    tmp_path, make_segment, monkeypatch, outliving_faults
):
    spoil(monkeypatch, Node, "add")
    odd = make_segment(pid=ODD)
    odd.launch(odd.add_op(b"the_last_kernel"), 1000, 2000)
    odd.die()

    async def scene():
        async with collecting.collector(tmp_path) as running:
            await running.first_batches(1)
            return running

    assert b"the_last_kernel" in b"".join(collecting.run(scene).receiver.accepted("metrics"))


@pytest.mark.parametrize(("owner", "name"), [(follower, "uphold_level"), (RecentTapes, "retire")])
def test_a_fault_beside_the_batches_costs_no_totals(
    tmp_path, make_segment, monkeypatch, caplog, outliving_faults, owner, name
):
    monkeypatch.setattr(owner, name, lambda *_: 1 / 0)
    ended, live = make_segment(pid=ODD), make_segment(pid=SOUND)
    for segment, kernel in ((ended, b"of_the_ended"), (live, b"of_the_live")):
        segment.launch(segment.add_op(kernel), 1000, 2000)
    ended.die()

    async def scene():
        async with collecting.collector(tmp_path) as running:
            await running.first_batches(2)
            return running

    exported = b"".join(collecting.run(scene).receiver.accepted("metrics"))

    assert b"of_the_ended" in exported
    assert b"of_the_live" in exported
    assert caplog.text.count("a bug in gputap: ZeroDivisionError") == 1


def test_no_fault_hides_from_these_tests():
    with pytest.raises(OverflowError), faults.guard("a stage"):
        raise OverflowError
