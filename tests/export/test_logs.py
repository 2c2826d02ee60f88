import re
from pathlib import Path

import pytest
import trio
import trio.testing

from telemetry.exporters.notices import MAX_HOOK_NOTICES, ProcessNotices
from telemetry.exporters.otlp import log_sender
from tests.export import decode
from tests.export.batches import SECOND, START_NS, batch, busy_device, exporting, until
from tests.export.delivering import log_records
from tests.export.receiver import HANG, Reply, partial

ONLY_METRICS = {"GPUTAP_SPANS": "off", "OTEL_BLRP_SCHEDULE_DELAY": "0"}
A_LIFE = [
    batch(at_s=1),
    batch(at_s=2, state="untimed", reason="no timers", notes=("a note",)),
    batch(at_s=3, state="untimed", reason="no timers", notes=("a note",)),
    batch(at_s=4, level="off"),
    batch(at_s=5),
    batch(busy_device(), at_s=6, time_ns=START_NS + 99 * SECOND, ended=True, lost={"invalid": 2}),
]


def notices(*batches):
    teller = ProcessNotices()
    return [notice for each in batches for notice in teller.add(each)]


def records(receiver):
    return log_records(b"".join(receiver.accepted("logs")))


def only_logs(receiver):
    own = {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{receiver.url}/v1/logs"}
    return own | ONLY_METRICS | {"OTEL_METRICS_EXPORTER": "none"}


async def test_a_life_is_told_once_and_in_order(receiver):
    receiver.default["logs"] = Reply()
    async with exporting(receiver.url) as exporter:
        for each in A_LIFE:
            await exporter.send(each)
    told = records(receiver)
    assert [
        ((r.time_unix_nano - START_NS) / SECOND, r.event_name, r.severity_text, r.body.string_value)
        for r in told
    ] == [
        (0, "gputap.process.start", "INFO", "test (PID 7) began to use a GPU"),
        (2, "gputap.hook.change", "WARN", "counting, but not timing: no timers"),
        (2, "gputap.hook.note", "INFO", "a note"),
        (4, "gputap.hook.change", "INFO", "not tracing, since the level is off"),
        (5, "gputap.hook.change", "INFO", "tracing again"),
        (6, "gputap.process.end", "INFO", "test (PID 7) ended; kernels seen: 14; events lost: 2"),
    ]
    assert [record.severity_number for record in told[:2]] == [9, 13]
    totals = decode.attributes(told[-1])
    assert (totals["gputap.kernel.launches"], totals["gputap.copy.io"]) == (14, 4096)
    assert (exporter.delivery.logs_sent, len(receiver.accepted("logs"))) == (6, 1)


def test_a_process_that_was_not_traced_is_not_called_idle():
    *_, end = notices(batch(state="aside", reason="too old", ended=True))
    assert "not traced" in end.message
    assert "gputap.kernel.launches" not in end.attributes


def test_a_hook_that_never_stops_changing_is_told_of_only_so_often():
    restless = [batch(state="untimed", reason=str(n), notes=(str(n),)) for n in range(200)]
    assert len(notices(*restless, batch(ended=True))) == MAX_HOOK_NOTICES + 2


def test_the_next_collector_repeats_a_start_under_the_same_id():
    assert notices(batch(at_s=1)) == notices(batch(at_s=9))
    assert notices(batch())[0].attributes != notices(batch(name="q"))[0].attributes


def test_the_manual_lists_the_events_and_their_attributes():
    manual = (Path(__file__).parents[2] / "docs/export.md").read_text().partition("## Logs")[2]
    names = {name for notice in notices(*A_LIFE) for name in (notice.event, *notice.attributes)}
    assert set(re.findall(r"`((?:gputap|log)\.[\w.]+)`", manual)) == names


async def test_the_limits_of_the_otel_variables_hold(receiver):
    receiver.default["logs"] = Reply()
    limits = {
        "OTEL_BLRP_MAX_QUEUE_SIZE": "4",
        "OTEL_BLRP_MAX_EXPORT_BATCH_SIZE": "3",
        "OTEL_LOGRECORD_ATTRIBUTE_COUNT_LIMIT": "1",
        "OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT": "5",
    }
    async with exporting(receiver.url, **only_logs(receiver) | limits) as exporter:
        await exporter.send(batch(notes=tuple("abcde"), ended=True))
    *notes, end = records(receiver)
    assert [note.body.string_value for note in notes] == ["c", "d", "e"]
    assert ([*map(len, decode.attributes(end).values())], end.dropped_attributes_count) == ([5], 6)
    assert [len(log_records(body)) for body in receiver.accepted("logs")] == [3, 1]
    assert (exporter.delivery.logs_sent, exporter.delivery.logs_lost) == (4, 3)


@pytest.mark.parametrize(("reply", "sent"), [(Reply(404), 0), (partial(1), 1), (HANG, 0)])
async def test_at_an_endpoint_of_their_own_a_failure_is_told_and_counted(receiver, reply, sent):
    receiver.default["logs"] = reply
    variables = only_logs(receiver) | {
        "GPUTAP_SHUTDOWN_TIMEOUT_S": "0.2" if reply == HANG else "30"
    }
    async with exporting(receiver.url, **variables) as exporter:
        await exporter.send(batch(ended=True))
    delivery = exporter.delivery
    assert (delivery.logs_sent, delivery.logs_lost) == (sent, 2 - sent)
    assert delivery.last_error
    assert delivery.destination == receiver.url


@pytest.mark.parametrize("reply", [Reply(400), Reply(401), Reply(404), Reply(503), HANG])
async def test_a_backend_that_never_took_logs_does_not_look_failing(
    receiver, caplog, monkeypatch, reply
):
    monkeypatch.setattr(log_sender, "TRIAL_GRACE_S", 0.1)
    receiver.default["logs"] = reply
    with trio.fail_after(30):
        async with exporting(receiver.url, GPUTAP_SHUTDOWN_TIMEOUT_S="600", **ONLY_METRICS) as out:
            await out.send(batch(busy_device(), ended=True))
            await until(lambda: any(request.signal == "logs" for request in receiver.requests))
    assert (out.delivery.logs_lost, out.delivery.last_error, caplog.messages) == (0, None, [])
    assert [*out.delivery.requests] == ["metrics"]


async def test_logs_have_as_long_at_the_exit_as_the_other_signals_take(
    receiver, monkeypatch, nursery
):
    async def recover():
        await until(lambda: sum(request.signal == "logs" for request in receiver.requests) > 1)
        receiver.default["logs"] = Reply()
        await until(lambda: out.delivery.logs_sent == 2)
        receiver.default["metrics"] = Reply()

    monkeypatch.setattr(log_sender, "TRIAL_GRACE_S", 0)
    receiver.default = dict.fromkeys(("metrics", "logs"), Reply(503))
    async with exporting(receiver.url, GPUTAP_SHUTDOWN_TIMEOUT_S="600", **ONLY_METRICS) as out:
        await out.send(batch(busy_device(), ended=True))
        nursery.start_soon(recover)
    assert out.delivery.logs_sent == 2


async def test_such_a_backend_is_tried_again_later_and_then_held_to_account(receiver, mock_clock):
    mock_clock.rate = 1
    variables = ONLY_METRICS | {"OTEL_EXPORTER_OTLP_TIMEOUT": "0"}
    async with exporting(receiver.url, **variables) as exporter:
        await exporter.send(batch(name="a"))
        await until(lambda: receiver.unrouted)
        await trio.testing.wait_all_tasks_blocked(0.2)
        receiver.default["logs"] = Reply()
        await exporter.send(batch(name="b"))
        await trio.testing.wait_all_tasks_blocked()
        mock_clock.jump(log_sender.REST_S)
        await exporter.send(batch(name="c"))
        await until(lambda: exporter.delivery.logs_sent)
        receiver.default["logs"] = Reply(404)
        await exporter.send(batch(name="d"))
    assert (exporter.delivery.logs_sent, exporter.delivery.logs_lost) == (1, 1)
    assert "logs refused: HTTP 404" in exporter.delivery.last_error
