import socket
import sys

import pytest
import trio

from telemetry.exporters.otlp.endpoint import GaveUpError
from tests.export import delivering
from tests.export.delivering import waits
from tests.export.grpc_receiver import FINAL, RETRYABLE, Status
from tests.export.receiver import ENDLESS, HANG, Reply, partial


async def deliver(url, **options):
    return await delivering.deliver(url, protocol="grpc", **options)


async def test_a_request_carries_the_headers_and_credentials(grpc_receiver):
    url = grpc_receiver.url.replace("//", "//me:hunter2@")
    assert await deliver(url, headers={"x-tenant": "a b", "x-key-bin": "k"}) == 0
    (request,) = grpc_receiver.requests
    assert request.body == b"body"
    assert request.headers.pop("user-agent").startswith("gputap/")
    assert request.headers == {
        "x-tenant": "a b",
        "x-key-bin": b"k",
        "authorization": "Basic bWU6aHVudGVyMg==",
    }


async def test_each_retryable_code_is_retried_with_backoff(grpc_receiver, autojump_clock, caplog):
    grpc_receiver.script = [*RETRYABLE]
    assert await deliver(grpc_receiver.url) == 0
    for wait, limit in zip(waits(grpc_receiver), [0.5, 1, 2, 4, 8, 16, 30], strict=True):
        assert limit / 2 <= wait <= limit
    assert [message.split()[0] for message in caplog.messages] == ["cannot", "exports"]


@pytest.mark.parametrize("status", FINAL, ids=lambda status: status.code)
async def test_each_other_code_is_final(grpc_receiver, caplog, status):
    grpc_receiver.script = [Status(status.code, "hunter2 is wrong")]
    assert await deliver(grpc_receiver.url, headers={"authorization": "Bearer hunter2"}) == 10
    assert len(grpc_receiver.requests) == 1
    assert f"gRPC {status.code} (*** is wrong)" in caplog.text


async def test_retry_info_is_honoured_within_reason(grpc_receiver, autojump_clock):
    grpc_receiver.script = [
        Status("UNAVAILABLE", retry_after_s=0.9),
        Status("RESOURCE_EXHAUSTED", retry_after_s=120),
        Status("UNAVAILABLE", retry_after_s=10**6),
        Status("INTERNAL", retry_after_s=1),
    ]
    assert await deliver(grpc_receiver.url) == 10
    for wait, asked in zip(waits(grpc_receiver), [0.9, 120, 600], strict=True):
        assert asked < wait <= asked * 1.2


@pytest.mark.parametrize(
    ("reply", "counted", "told"),
    [
        (partial(3, "too old"), 3, "a partial success (too old)"),
        (Reply(200, b"\xff"), 10, "not OTLP"),
        (ENDLESS, 10, "its answer was too large"),
    ],
)
async def test_an_answer_short_of_success_is_counted(grpc_receiver, caplog, reply, counted, told):
    grpc_receiver.script = [reply]
    assert await deliver(grpc_receiver.url) == counted
    assert len(grpc_receiver.requests) == 1
    assert told in caplog.text


async def test_a_request_with_no_answer_is_retried(grpc_receiver, caplog):
    grpc_receiver.script = [HANG]
    assert await deliver(grpc_receiver.url, timeout_s=0.5) == 0
    assert "no answer in 0.5 s" in caplog.text


async def test_a_refused_connection_ends_a_last_flush_at_once(caplog):
    with socket.socket() as unused, trio.fail_after(20):
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(GaveUpError):
            await deliver(f"http://127.0.0.1:{unused.getsockname()[1]}", closing=True)
    assert "Connection refused; check the endpoint" in caplog.text


@pytest.mark.parametrize("name", ["a!", "grpc-status", "connection"])
async def test_a_header_that_grpc_cannot_carry_is_named_but_not_shown(grpc_receiver, caplog, name):
    with pytest.raises(GaveUpError):
        await deliver(grpc_receiver.url, closing=True, headers={name: "hunter2"})
    assert "cannot carry one of the OTLP headers" in caplog.text
    assert "hunter2" not in caplog.text


async def test_without_grpcio_the_remedy_is_named(grpc_receiver, caplog, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    with pytest.raises(GaveUpError):
        await deliver(grpc_receiver.url, closing=True)
    assert "pip install grpcio" in caplog.text
