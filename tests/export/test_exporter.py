import socket

import pytest
import trio

from telemetry.exporters.otlp import endpoint
from tests.export import decode
from tests.export.batches import batch, busy_device, device, exporting, launch, timed, until
from tests.export.receiver import HANG, Reply

DOWN = {"metrics": Reply(503), "traces": Reply(503)}


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_BACKOFF_S", 0.02)
    monkeypatch.setattr(endpoint, "MAX_BACKOFF_S", 0.02)


def gemm_launches(receiver):
    return [
        decode.counts(body, "gputap.kernel.launches", "gputap.kernel.name")["gemm"]
        for body in receiver.accepted("metrics")
    ]


def losses(receiver):
    return decode.counts(
        receiver.accepted("metrics")[-1], "gputap.events.lost", "gputap.loss.cause"
    )


async def test_totals_go_at_first_sight_then_each_interval_and_at_the_close(receiver, mock_clock):
    async with exporting(receiver.url, OTEL_EXPORTER_OTLP_TIMEOUT="0") as exporter:
        mock_clock.rate = 1
        await exporter.send(batch(busy_device(1)))
        await until(lambda: exporter.delivery.points_sent)
        await exporter.send(batch(busy_device(2)))
        await trio.sleep(0.1)
        assert exporter.delivery.processes_pending == 1
        mock_clock.jump(60)
        await exporter.send(batch(busy_device(3)))
        await until(lambda: len(receiver.accepted("metrics")) == 2)
        await exporter.send(batch(busy_device(4)))
    assert gemm_launches(receiver) == [10, 30, 40]
    assert len(receiver.accepted("traces")) == 1
    assert (exporter.safe, exporter.delivery.processes_pending) == ([], 0)
    assert exporter.delivery.destination == receiver.url


async def test_an_ended_process_is_sent_at_once_and_then_forgotten(receiver):
    async with exporting(receiver.url) as exporter:
        await exporter.send(batch(busy_device(1)))
        await until(lambda: exporter.delivery.points_sent)
        await exporter.send(batch(busy_device(2), events=[launch()], ended=True))
        await until(lambda: exporter.safe and exporter.delivery.spans_sent)
    assert (gemm_launches(receiver), exporter.safe) == ([10, 20], ["p"])
    sent = [metric for body in receiver.accepted("metrics") for metric in decode.metrics(body)]
    assert exporter.delivery.points_sent == sum(len(decode.points(metric)) for metric in sent)
    assert exporter.delivery.spans_sent == 2


async def test_totals_are_safe_only_after_an_outage_ends(receiver, caplog):
    healthy, receiver.default = receiver.default, DOWN
    async with exporting(receiver.url) as exporter:
        await exporter.send(batch(busy_device(), ended=True))
        await until(lambda: sum(r.signal == "metrics" for r in receiver.requests) >= 3)
        assert (exporter.safe, exporter.delivery.processes_pending) == ([], 1)
        assert "HTTP 503" in exporter.delivery.last_error
        receiver.default = healthy
        await until(lambda: exporter.safe and exporter.delivery.spans_sent)
    assert (exporter.delivery.last_error, exporter.delivery.processes_pending) == (None, 0)
    assert [message.split()[0] for message in caplog.messages] == ["cannot", "exports"]


async def test_a_series_is_not_evicted_before_the_backend_has_its_last_value(receiver, monkeypatch):
    monkeypatch.setattr("telemetry.exporters.metrics.points.KERNEL_SLOTS", 1)
    receiver.script = [Reply(400)]
    async with exporting(receiver.url, GPUTAP_SPANS="off") as exporter:
        await exporter.send(batch(device(kernels={"a": timed(1, 1)})))
        await until(lambda: exporter.delivery.points_rejected)
        await exporter.send(batch(device(kernels={"a": timed(1, 1), "b": timed(2, 1000)})))
    (body,) = receiver.accepted("metrics")
    found = decode.counts(body, "gputap.kernel.launches", "gputap.kernel.name")
    assert found == {"a": 1, "_OTHER": 2}


async def test_without_metrics_an_ended_process_is_safe_at_once(receiver):
    async with exporting(receiver.url, OTEL_METRICS_EXPORTER="none") as exporter:
        await exporter.send(batch(busy_device(), ended=True))
    assert exporter.safe == ["p"]
    assert [request.signal for request in receiver.requests] == ["traces"]


async def test_many_ended_processes_share_requests(receiver):
    names = [str(number) for number in range(100)]
    async with exporting(receiver.url, GPUTAP_SHUTDOWN_TIMEOUT_S="30") as exporter:
        for name in names:
            await exporter.send(batch(busy_device(), name=name, ended=True))
    assert (exporter.safe, exporter.delivery.spans_sent) == (names, 100)
    assert len(receiver.accepted("metrics")) < 50


async def test_spans_beyond_the_queue_are_dropped_oldest_first_and_counted(receiver):
    async with exporting(
        receiver.url, GPUTAP_SPANS="all", OTEL_BSP_MAX_QUEUE_SIZE="600"
    ) as exporter:
        await exporter.send(batch(events=[launch(ns) for ns in range(1024)], ended=True))
    spans = [span for body in receiver.accepted("traces") for span in decode.spans(body)]
    children = [span for span in spans if span.parent_span_id]
    assert [s.end_time_unix_nano - s.start_time_unix_nano for s in children] == [*range(512, 1024)]
    assert (exporter.delivery.spans_sent, exporter.delivery.spans_lost) == (514, 514)
    assert losses(receiver) == {"span_queue_full": 514}


async def test_refused_spans_are_counted_in_the_metrics(receiver):
    receiver.default["traces"] = Reply(404)
    async with exporting(receiver.url, GPUTAP_SPANS="all") as exporter:
        await exporter.send(batch(events=[launch()]))
        await until(lambda: exporter.delivery.spans_lost)
        await exporter.send(batch(lost={"ring_full": 5}, ended=True))
    assert losses(receiver) == {"ring_full": 5, "span_rejected": 2}
    assert exporter.delivery.last_error.startswith("spans refused: HTTP 404")


@pytest.mark.parametrize("reply", [HANG, Reply(503, headers={"Retry-After": "600"})])
async def test_a_stalled_backend_holds_up_neither_intake_nor_the_exit(receiver, mock_clock, reply):
    receiver.default = {"metrics": reply, "traces": reply}
    mock_clock.rate = 1
    with trio.fail_after(100):
        async with exporting(
            receiver.url, GPUTAP_SPANS="all", OTEL_EXPORTER_OTLP_TIMEOUT="0"
        ) as exporter:
            await exporter.send(batch(busy_device(), events=[launch()]))
            await until(lambda: len(receiver.requests) == 2)
            mock_clock.rate, mock_clock.autojump_threshold = 0, 0
            stalled_at = trio.current_time()
            for second in range(2, 101):
                await exporter.send(batch(busy_device(), events=[launch()], ended=second == 100))
            assert trio.current_time() == stalled_at
    assert trio.current_time() - stalled_at <= 5
    delivery = exporter.delivery
    assert (delivery.spans_lost, delivery.processes_pending, exporter.safe) == (200, 1, [])
    assert delivery.last_error


async def test_with_nobody_listening_the_exit_does_not_wait_for_the_timeout():
    with socket.socket() as unused, trio.fail_after(20):
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        async with exporting(url, GPUTAP_SHUTDOWN_TIMEOUT_S="3600") as exporter:
            await exporter.send(batch(busy_device(), ended=True))
    assert (exporter.delivery.processes_pending, exporter.delivery.spans_lost) == (1, 1)
    assert "Connection refused" in exporter.delivery.last_error
