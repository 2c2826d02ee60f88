"""The server's bounds, and what the probes say, on a clock that the tests move."""

from types import SimpleNamespace

import pytest
import trio
import trio.testing

from telemetry import http_server
from telemetry.config import Settings
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.keeper import Forgetful
from telemetry.exporters.prometheus.listener import open_listener
from telemetry.exporters.prometheus.pages import MAX_SCRAPES, serve_pages
from telemetry.exporters.prometheus.shelf import Shelf
from telemetry.exporters.self_watch import STUCK_S, SelfWatch
from tests.export.batches import batch, device, timed
from tests.serve.scraper import values


@pytest.fixture
async def server(nursery):
    released = []
    resource = {"service.name": "c", "service.instance.id": "c"}
    watch = SelfWatch(resource, Delivery("backend", last_error="it is down"), 1.0)
    shelf = Shelf(Settings(), Forgetful(), released.append)
    with open_listener("127.0.0.1", 0) as listener:
        nursery.start_soon(serve_pages, listener, shelf, watch)
        address = listener.getsockname()
        yield SimpleNamespace(address=address, watch=watch, shelf=shelf, released=released)


async def connect(server, request=b""):
    connection = trio.socket.socket()
    await connection.connect(server.address)
    stream = trio.SocketStream(connection)
    await stream.send_all(request)
    return stream


async def ask(server, request):
    async with await connect(server, request) as stream:
        return b"".join([data async for data in stream])


async def status(server, path):
    return int((await ask(server, f"GET {path} HTTP/1.0\r\n\r\n".encode())).split()[1])


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        (b"GET /healthz?from=probe HTTP/1.1\r\nHost: h\r\n\r\n", b"200"),
        (b"GET /other HTTP/1.0\r\n\r\n", b"404"),
        (b"POST /metrics HTTP/1.0\r\n\r\n", b"405"),
        (b"not a request\r\n\r\n", b"400"),
        (b"HEAD /healthz HTTP/1.1\r\n\r\n", b"400"),
        (b"GET / HTTP/1.0\r\nLong: ".ljust(http_server.MAX_REQUEST_BYTES + 1, b"x"), b"431"),
        (b"GET /metrics HTTP/1.0\r\nAccept: \xff;q=x,;q=nan\r\n\r\n", b"200"),
    ],
    ids=lambda value: repr(value[:20]),
)
async def test_each_request_gets_its_status_and_the_server_lives_on(server, request_, answer):
    assert (await ask(server, request_)).split()[1] == answer
    assert await status(server, "/healthz") == 200


async def test_a_client_that_never_finishes_its_request_is_dropped(server, mock_clock):
    async with await connect(server, b"GET /met") as stream:
        await status(server, "/healthz")  # So the one before it has been accepted.
        mock_clock.jump(http_server.REQUEST_TIMEOUT_S)
        assert await stream.receive_some() == b""


async def test_idle_clients_do_not_keep_a_probe_out(server, mock_clock):
    idle = [await connect(server) for _ in range(http_server.MAX_CLIENTS - 1)]
    await status(server, "/healthz")  # So those have been accepted.
    idle += [await connect(server) for _ in range(5)]
    mock_clock.jump(http_server.TIME_TO_SPEAK_S)
    assert await status(server, "/healthz") == 200
    assert await idle[0].receive_some() == b""
    for stream in idle:
        await stream.aclose()


async def test_clients_in_a_burst_do_not_unseat_each_other(server, mock_clock):
    """As when a job's pods reach the injector together, each with a handshake to make."""
    burst = [await connect(server) for _ in range(http_server.MAX_CLIENTS + 5)]
    await trio.testing.wait_all_tasks_blocked(0.05)
    for stream in burst:
        async with stream:
            await stream.send_all(b"GET /healthz HTTP/1.0\r\n\r\n")
            assert b" 200 " in await stream.receive_some()


async def test_scrapers_that_do_not_read_are_bounded_and_release_nothing(server, mock_clock):
    # Far more than the sockets hold.
    kernels = {f"{index}".ljust(2000, "k"): timed(1, 1) for index in range(28)}
    for name in range(150):
        server.shelf.put(batch(device(kernels=kernels), name=str(name), ended=not name))
    server.shelf.release("0")
    request = b"GET /metrics HTTP/1.0\r\n\r\n"
    stalled = [await connect(server, request) for _ in range(MAX_SCRAPES)]
    for stream in stalled:
        await stream.receive_some(1)
    assert (await status(server, "/metrics"), await status(server, "/healthz")) == (503, 200)

    mock_clock.jump(http_server.ANSWER_TIMEOUT_S)
    await trio.testing.wait_all_tasks_blocked()
    assert (await ask(server, b"HEAD /metrics HTTP/1.0\r\n\r\n")).endswith(b"\r\n\r\n")
    assert server.released == []
    assert await status(server, "/metrics") == 200
    assert server.released == ["0"]
    for stream in stalled:
        await stream.aclose()


async def probes(server):
    return await status(server, "/healthz"), await status(server, "/readyz")


async def test_it_is_ready_only_while_it_collects_whatever_the_backend_does(server, mock_clock):
    assert await probes(server) == (200, 503)
    server.watch.phase = "collecting"
    mock_clock.jump(10 * STUCK_S)  # Idle is not stuck.
    assert await probes(server) == (200, 200)
    server.watch.phase = "stopping"
    assert await probes(server) == (200, 503)


async def test_the_probes_fail_once_no_process_at_all_is_read(server, mock_clock):
    server.watch.phase = "collecting"
    server.watch.add(batch(name="slow"))
    server.watch.add(batch(name="other"))
    mock_clock.jump(STUCK_S + 1)
    assert await probes(server) == (503, 503)

    server.watch.add(batch(name="other"))
    assert await probes(server) == (200, 200)
    text = (await ask(server, b"GET /metrics HTTP/1.0\r\n\r\n")).decode()
    assert values(text, "gputap_collector_lag_seconds") == {None: STUCK_S}
    assert values(text, "gputap_collector_processes") == {None: 2}


async def test_losses_add_up_over_processes_and_outlive_them(server):
    for name, count, ended in (("a", 3, False), ("b", 10, True), ("a", 5, True)):
        server.watch.add(batch(name=name, lost={"ring_full": count}, ended=ended))
    text = (await ask(server, b"GET /metrics HTTP/1.0\r\n\r\n")).decode()
    lost = values(text, "gputap_collector_events_lost_total", "gputap_loss_cause")
    assert lost == {"ring_full": 15}
