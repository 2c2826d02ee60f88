"""An ended process has no next export to make up for a failed one."""

import pytest
import trio

from telemetry.exporters import vitals
from telemetry.exporters.otlp import ended_queue, endpoint
from tests.export import decode
from tests.export.batches import batch, busy_device, exporting, until
from tests.export.receiver import FINAL, Reply, partial

QUIET = {"GPUTAP_SPANS": "off", "GPUTAP_SHUTDOWN_TIMEOUT_S": "30"}


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_BACKOFF_S", 0.01)
    monkeypatch.setattr(endpoint, "MAX_BACKOFF_S", 0.01)


def launches(bodies):
    metrics = [metric for body in bodies for metric in decode.metrics(body)]
    counts = [metric for metric in metrics if metric.name == "gputap.kernel.launches"]
    return [point for metric in counts for point in decode.points(metric)]


def launches_taken(receiver):
    return sum(point.as_int for point in launches(receiver.accepted("metrics")))


@pytest.fixture(params=["cumulative", "delta"])
def variables(request):
    return QUIET | {"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": request.param}


async def test_refused_totals_are_offered_with_a_new_time_until_taken(receiver, variables):
    receiver.script = FINAL.copy()
    async with exporting(receiver.url, **variables) as exporter:
        await exporter.send(batch(busy_device(), ended=True))
        await until(lambda: exporter.safe)
    assert (launches_taken(receiver), exporter.delivery.processes_pending) == (14, 0)
    times = [launches([request.body])[0].time_unix_nano for request in receiver.requests]
    assert times == sorted(set(times))


async def test_totals_that_are_still_refused_at_the_exit_are_not_safe(receiver):
    receiver.default["metrics"] = Reply(401)
    async with exporting(receiver.url, **QUIET) as exporter:
        await exporter.send(batch(busy_device(), ended=True))
    delivery = exporter.delivery
    assert (exporter.safe, delivery.points_sent, delivery.processes_pending) == ([], 0, 1)
    assert "HTTP 401" in delivery.last_error


async def test_a_partial_success_is_not_repeated(receiver):
    receiver.default["metrics"] = partial(1)
    async with exporting(receiver.url, **QUIET) as exporter:
        await exporter.send(batch(busy_device(), ended=True))
    assert (exporter.safe, len(receiver.requests)) == (["p"], 1)


async def test_a_process_that_alone_is_refused_holds_up_nobody_and_is_given_up(
    receiver, monkeypatch
):
    monkeypatch.setattr(ended_queue, "LEAST_PATIENCE_S", 0)
    monkeypatch.setattr(ended_queue, "MAX_STRIKES", 2)
    reply_to = receiver.reply_to

    def refuse_the_poison(signal, headers, body):
        receiver.script = [Reply(400)] * (b"poison" in body)
        return reply_to(signal, headers, body)

    receiver.reply_to = refuse_the_poison
    async with exporting(receiver.url, **QUIET) as exporter:
        await exporter.send(batch(busy_device(), name="poison", ended=True))
        await until(lambda: len(receiver.requests) > 5)
        assert exporter.safe == []  # So far, it may be the backend that is at fault.
        others = 0
        with trio.fail_after(20):
            while "poison" not in exporter.safe:
                others += 1
                await exporter.send(batch(busy_device(), name=str(others), ended=True))
                await trio.sleep(0.01)
    assert (launches_taken(receiver), exporter.delivery.processes_pending) == (14 * others, 1)


@pytest.mark.parametrize("failure", [Reply(503), Reply(403)])
async def test_a_backlog_waits_packed_and_arrives_whole(receiver, variables, failure):
    names = [str(number) for number in range(3 * ended_queue.MAX_UNPACKED)]
    receiver.default["metrics"] = failure
    async with exporting(receiver.url, **variables) as exporter:
        for name in names:
            await exporter.send(batch(busy_device(), name=name, ended=True))
        await until(lambda: len(receiver.requests) > 8)
        assert (exporter.safe, exporter.delivery.processes_pending) == ([], len(names))
        receiver.default["metrics"] = Reply()
    assert (set(exporter.safe), launches_taken(receiver)) == (set(names), 14 * len(names))


async def test_past_the_bound_ended_processes_are_counted_and_left_in_their_segments(
    receiver, monkeypatch, caplog
):
    monkeypatch.setattr(ended_queue, "MAX_UNPACKED", 0)
    monkeypatch.setattr(ended_queue, "MAX_WAITING_BYTES", 20_000)
    receiver.default["metrics"] = Reply(503)
    async with exporting(receiver.url, **QUIET) as exporter:
        for number in range(30):
            await exporter.send(batch(busy_device(), name=str(number), ended=True))
        receiver.default["metrics"] = Reply()
    assert 5 <= len(exporter.safe) < 14
    counts = {point.instrument: point.value for point in vitals.delivery_points(exporter.delivery)}
    assert counts[vitals.TOTALS_MISSED] == 30 - len(exporter.safe)
    assert counts[vitals.TOTALS_WAITING] == 0
    assert caplog.text.count("any more are given up") == 1
    assert launches_taken(receiver) == 14 * len(exporter.safe)
