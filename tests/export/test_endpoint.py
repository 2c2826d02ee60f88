import re
import socket
import time
from email.utils import formatdate

import pytest
import trio
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceResponse,
)

from telemetry.exporters.delivery import Delivery
from telemetry.exporters.otlp.endpoint import GaveUpError
from tests.export.delivering import TEN_POINTS, deliver, endpoint_at, waits
from tests.export.receiver import ENDLESS, FINAL, HANG, HANG_UP, RETRYABLE, Reply, partial

JSON = {"content-type": "application/json"}


@pytest.mark.parametrize("compression", ["gzip", "none"])
async def test_a_request_carries_the_headers_and_compression_asked_for(receiver, compression):
    await deliver(receiver.url, headers={"authorization": "Bearer x"}, compression=compression)
    (request,) = receiver.requests
    assert (request.body, request.headers["authorization"]) == (b"body", "Bearer x")
    assert request.headers["content-type"] == "application/x-protobuf"
    assert request.headers.get("content-encoding", "none") == compression


async def test_retries_back_off_with_jitter_and_are_logged_once(receiver, autojump_clock, caplog):
    receiver.script = [*RETRYABLE, HANG_UP] * 2
    assert await deliver(receiver.url) == 0
    limits = [0.5, 1, 2, 4, 8, 16, 30, 30, 30, 30]
    shares = [wait / limit for wait, limit in zip(waits(receiver), limits, strict=True)]
    assert 0.5 <= min(shares) < max(shares) <= 1
    assert caplog.messages == [
        f"cannot export to {receiver.url}: HTTP 429; check the backend's load",
        f"exports of metrics to {receiver.url} succeed again",
    ]


async def test_an_outage_that_turns_into_refusals_is_told_again(receiver, autojump_clock, caplog):
    receiver.script = [Reply(503), Reply(401), Reply(503), Reply(401)]
    async with endpoint_at(receiver.url) as endpoint:
        assert [await endpoint.deliver(TEN_POINTS) for _ in range(2)] == [10, 10]
    assert re.findall(r"HTTP (\d+)", caplog.text) == ["503", "401"]


async def test_a_backend_that_comes_and_goes_is_told_of_once_a_minute(
    receiver, autojump_clock, caplog
):
    receiver.script = [Reply(429), Reply()] * 20 + [Reply(503)] * 10
    async with endpoint_at(receiver.url) as endpoint:
        for _ in range(21):
            await endpoint.deliver(TEN_POINTS)
    assert re.findall(r"HTTP \d+|again", caplog.text) == ["HTTP 429", "again", "HTTP 503", "again"]


async def test_retry_after_is_honoured_in_both_forms_within_reason(receiver, autojump_clock):
    values = ["120", formatdate(time.time() + 300, usegmt=True), "999999", "soon"]
    receiver.script = [Reply(503, headers={"Retry-After": value}) for value in values]
    await deliver(receiver.url)
    seconds, date, capped, unreadable = waits(receiver)
    assert 120 < seconds <= 144
    assert 280 < date <= 360
    assert 600 < capped <= 720
    assert unreadable <= 4


async def test_a_request_with_no_answer_is_retried(receiver, caplog):
    receiver.script = [HANG]
    assert await deliver(receiver.url, timeout_s=0.2) == 0
    assert "no answer in 0.2 s" in caplog.text


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Reply(400, b"\x08\x03\x12\x09bad\x1b\nname"), "HTTP 400 (bad name); see its log"),
        (Reply(401, b"hunter2 is wrong", {}), "HTTP 401 (*** is wrong); check the credentials"),
        (Reply(307, headers={"location": "/elsewhere"}), "HTTP 307; check that the endpoint"),
        (Reply(400, b'{"code": 3, "message": "bad"}', JSON), "HTTP 400 (bad); see its log"),
        *((reply, f"HTTP {reply.status}") for reply in FINAL),
        (Reply(500, b"\xff"), "HTTP 500"),
        (Reply(200, b"<p>", {"content-type": "text/html"}), "a web page"),
        (Reply(200, b"\xff"), "not OTLP"),
        (ENDLESS, "too large"),
    ],
)
async def test_any_other_failure_is_final(receiver, caplog, reply, told):
    receiver.script = [reply]
    assert await deliver(receiver.url, headers={"authorization": "Bearer hunter2"}) == 10
    assert len(receiver.requests) == 1
    assert told in caplog.text


@pytest.mark.parametrize(("claimed", "counted"), [(3, 3), (0, 0), (-1, 0), (99, 10)])
async def test_a_partial_success_is_counted_and_not_retried(receiver, claimed, counted):
    success = {"rejected_data_points": claimed, "error_message": "too old"}
    answer = ExportMetricsServiceResponse(partial_success=success)
    receiver.script = [Reply(200, answer.SerializeToString())]
    assert await deliver(receiver.url) == counted
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("answer", "counted"),
    [
        (b'{"partialSuccess": {"rejectedDataPoints": "3", "errorMessage": "old"}}', 3),
        (b'{"partialSuccess": {"rejectedSpans": 4, "new": 1}}', 4),
        (b'{"partialSuccess": {"rejectedLogRecords": "5"}}', 5),
        (b'{"partialSuccess": {}}', 0),
        (b'{"partialSuccess": null}', 0),
        (b'"ok"', 0),
        (b"", 0),
    ],
)
async def test_a_partial_success_in_json_is_counted(receiver, answer, counted):
    receiver.script = [Reply(200, answer, JSON)]
    assert await deliver(receiver.url) == counted


async def test_every_answer_is_counted_and_a_warning_is_told_once(receiver, autojump_clock, caplog):
    receiver.script = [partial(0, "use v2"), partial(0, "use v2"), Reply(503), Reply(400)]
    delivery = Delivery("")
    async with endpoint_at(receiver.url, delivery=delivery) as endpoint:
        assert [await endpoint.deliver(TEN_POINTS) for _ in range(2)] == [0, 0]
        assert caplog.messages == [f"{receiver.url} took the metrics, but warns: use v2"]
        assert delivery.last_error is None
        await endpoint.deliver(TEN_POINTS)
    assert delivery.requests == {"metrics": {"accepted": 2, "retried": 1, "refused": 1}}


async def test_a_refused_connection_ends_a_last_flush_at_once(autojump_clock, caplog):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(GaveUpError):
            await deliver(f"http://me:hunter2@127.0.0.1:{unused.getsockname()[1]}", closing=True)
    assert "Connection refused; check the endpoint" in caplog.text
    assert "hunter2" not in caplog.text


async def test_a_last_flush_retries_unless_told_to_wait_past_its_deadline(receiver):
    receiver.script = [Reply(503), Reply(503, headers={"Retry-After": "600"})]
    with trio.fail_after(20), pytest.raises(GaveUpError):
        await deliver(receiver.url, closing=True)
    assert len(receiver.requests) == 2
