"""A segment or a recording can claim any figures, and no rule or outlet may fall over them."""

import io
import random

import msgspec
import pytest
from msgspec import Struct
from msgspec.structs import astuple, replace

from telemetry import diagnosis
from telemetry.cli.display.terminal import Page
from telemetry.cli.summary.view import render_summary
from telemetry.config import Limits, Settings
from telemetry.diagnosis.across_nodes import AcrossNodes
from telemetry.events import Memory, Shortage
from telemetry.exporters.notices import ProcessNotices
from telemetry.exporters.otlp.encode_logs import encode_notice
from telemetry.exporters.perfetto.trace import Trace
from telemetry.exporters.recording.comparison import compare
from telemetry.exporters.recording.profile import Profile
from telemetry.exporters.summary import SummaryBuilder
from telemetry.flight import Fault, Suspects
from tests.diagnosis.paced import MIB
from tests.diagnosis.test_outlets import STUCK, WhileOld
from tests.diagnosis.test_pace import CASES
from tests.diagnosis.test_ranks import FAST, JOINS, SLOW, WAITS, rank
from tests.export.batches import batch, device

HASTY = Settings(stuck_after_s=2, slow_after_s=3, idle_after_s=2)
DOINGS = [*(doing for doing, _ in CASES.values()), *[FAST, SLOW, JOINS, WAITS, {}] * 3]


def garbled(value, rng, chance):
    if isinstance(value, Struct):
        return type(value)(*(garbled(each, rng, chance) for each in astuple(value)))
    if isinstance(value, dict):
        return {key: garbled(each, rng, chance) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(garbled(each, rng, chance) for each in value)
    if type(value) is int and rng.random() < chance:
        return rng.choice([0, 0, 1, value // 2, 2**62, 2**63 - 1])
    return value


def odd_batches(rng):
    ranks, chance = [rank(number) for number in range(3)], rng.choice([0, 0.01, 0.1, 0.5])
    for second in range(24):
        if second % 8 == 0:
            doings = [rng.choice(DOINGS) for _ in ranks]
        for process, doing in zip(ranks, doings, strict=True):
            sane = process.second(**doing, level=rng.choice(["light"] * 30 + ["off"]))
            (gpu,), live = sane.devices, second * 900 * MIB
            shortage = Shortage(sane.lifetime_ns, MIB, live, live, MIB, 2, ((MIB, 2),), 5, 0)
            memory = Memory(live, live, 3, 1, {}, 30_000 * MIB, shortage if second > 15 else None)
            gpu = replace(gpu, id=rng.choice(["GPU-0"] * 30 + [""]), memory={"device": memory})
            suspects = Suspects(2, ("k",))
            flight = replace(
                sane.flight,
                standstills=tuple(replace(s, device_id=gpu.id) for s in sane.flight.standstills),
                faults=(Fault(gpu.id, 1, "", "", "", suspects),) * (second == 22),
                cut_short={gpu.id: suspects} if second == 21 else {},
            )
            odd = garbled(replace(sane, devices=[gpu], flight=flight), rng, chance)
            yield replace(odd, process=sane.process, ended=second == 23)


@pytest.mark.parametrize("seed", range(24))
def test_any_figures_give_findings_that_can_be_told(seed, caplog):
    doctor, across = diagnosis.Diagnosis(HASTY), AcrossNodes(HASTY)
    builder, notices, recorded = SummaryBuilder(), ProcessNotices(), []
    for odd in odd_batches(random.Random(seed)):
        diagnosed = across.add(doctor.add(odd))
        builder.add(diagnosed)
        recorded.append(diagnosed)
        for notice in notices.add(diagnosed):
            encode_notice(notice, 1, Limits())
    summary = builder.finish(None)
    assert summary.findings
    msgspec.json.encode(summary)
    render_summary(Page(io.StringIO()), summary, "job")
    Trace(io.BytesIO()).add_batches(recorded)
    compare(Profile(recorded[:30]), Profile(recorded), 0.1)
    assert not caplog.messages


def test_a_rule_that_fails_is_given_up_for_that_process_alone(
    monkeypatch, caplog, outliving_faults
):
    class Fragile(WhileOld):
        def examine(self, batch):
            yield replace(STUCK, kind="stopped", evidence={"n": 1 / batch.devices[0].waits})

    monkeypatch.setattr(diagnosis, "_RULES", [Fragile, WhileOld])
    doctor = diagnosis.Diagnosis(Settings())

    def kinds(name, waits):
        diagnosed = doctor.add(batch(device(oldest_age_ns=1, waits=waits), name=name))
        return [finding.kind for finding in diagnosed.findings]

    assert [kinds("a", 0), kinds("a", 1), kinds("b", 0)] == [["stuck"]] * 3
    assert kinds("c", 1) == ["stopped", "stuck"]
    (message,) = caplog.messages
    assert "Fragile" in message
    assert "ZeroDivisionError" in message
