"""A finding reaches each place where people look, and leaves it again."""

import io
import logging

import pytest

from telemetry import diagnosis
from telemetry.cli.display.findings_log import FindingLog
from telemetry.cli.display.terminal import Page
from telemetry.cli.summary.view import render_summary
from telemetry.config import Settings
from telemetry.exporters.summary import SummaryBuilder
from telemetry.findings import Finding
from tests.export import decode
from tests.export.batches import GPU, SECOND, START_NS, batch, device, exporting, until
from tests.export.conftest import receiver  # noqa: F401
from tests.export.delivering import log_records
from tests.export.receiver import Reply

STUCK = Finding(
    "stuck", "ERROR", GPU, START_NS + 2 * SECOND, "[bold]k stands still.", "Look.", {"n": 3}, ("a",)
)


class WhileOld:
    def __init__(self, _settings, _node):
        pass

    def examine(self, batch):
        return [STUCK] if batch.devices[0].oldest_age_ns else []


@pytest.fixture
def diagnosed(monkeypatch):
    monkeypatch.setattr(diagnosis, "_RULES", [WhileOld])

    def of(*ages, name="p"):
        doctor = diagnosis.Diagnosis(Settings())
        lives = (
            batch(device(oldest_age_ns=age), at_s=at, name=name) for at, age in enumerate(ages)
        )
        return [doctor.add(each) for each in lives]

    return of


async def test_the_backend_hears_of_each_change_without_waiting_for_the_interval(
    receiver,  # noqa: F811
    diagnosed,
):
    receiver.default["logs"] = Reply()
    async with exporting(receiver.url, GPUTAP_SPANS="off") as exporter:
        for requests, each in zip((1, 2, 2, 3), diagnosed(0, 1, 1, 0), strict=True):
            await exporter.send(each)
            await until(lambda requests=requests: len(receiver.accepted("metrics")) >= requests)

    assert [
        decode.counts(body, "gputap.finding.severity", "gputap.finding.kind")
        for body in receiver.accepted("metrics")
    ] == [{}, {"stuck": 3}, {"stuck": 0}]
    _, raised, cleared = log_records(b"".join(receiver.accepted("logs")))
    assert (raised.event_name, raised.severity_text) == ("gputap.finding.raised", "ERROR")
    assert raised.body.string_value == STUCK.sentence
    assert decode.attributes(raised) == {
        "gputap.finding.kind": "stuck",
        "gputap.finding.next_step": "Look.",
        "gputap.finding.details": "a",
        "hw.id": GPU,
        "n": 3,
    }
    assert cleared.event_name == "gputap.finding.cleared"


def test_the_summary_gives_like_findings_once_and_keeps_the_cleared(diagnosed):
    builder, screen = SummaryBuilder(), io.StringIO()
    for each in (*diagnosed(1, 0, name="a"), *diagnosed(1, name="b"), *diagnosed(1, name="c")):
        builder.add(each)
    render_summary(Page(screen), builder.finish(None), "job")

    assert screen.getvalue().splitlines()[-8:] == [
        "  Stuck · test (PID 7) · from 2.00 s in, since cleared",
        "  [bold]k stands still.",
        "",
        "  Verdict: stuck · test (PID 7) · from 2.00 s in",
        "  [bold]k stands still.",
        "  a",
        "  Next: Look.",
        "  Likewise PID 7 on GPU-1.",
    ]


@pytest.mark.parametrize(("kinds", "lines"), [(None, 3), (("stuck",), 3), (("stopped",), 0)])
def test_the_log_has_a_line_for_each_change(diagnosed, caplog, monkeypatch, kinds, lines):
    monkeypatch.setattr(logging.getLogger("gputap"), "propagate", True)
    log = FindingLog(kinds)
    for each in diagnosed(1, 1, 0, 0, 1):
        log.add(each)

    assert ["no longer" in line for line in caplog.messages] == [False, True, False][:lines]
