"""Each protocol against the real Collector: compression, TLS, proxies and limits on size."""

import os
from contextlib import suppress
from functools import partial

import pytest
import trio

from telemetry.config import Target
from telemetry.exporters.otlp import endpoint, proxies
from telemetry.exporters.otlp.endpoint import GaveUpError
from tests.export import decode
from tests.export.delivering import deliver, endpoint_at, some_spans
from tests.export.gateway import PROTOCOLS, new_pem, running_proxy

SPANS = some_spans(20)

each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
both_transports = pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])


async def send_spans(url, protocol, parts=(SPANS,), **options):
    """Raises GaveUpError if there is no connection."""
    options |= {"signal": "spans", "protocol": protocol, "closing": True}
    with trio.fail_after(30):
        return await deliver(url, [*parts], **options)


@each_protocol
@pytest.mark.parametrize("compression", ["gzip", "none"])
@pytest.mark.parametrize("receiver", ["plain", "tls", "mtls"])
async def test_spans_arrive_unchanged(gateway, protocol, compression, receiver):
    files = {"plain": {}, "tls": {"certificate": gateway.certificate}, "mtls": gateway.files()}
    url = gateway.url(receiver, protocol)
    assert await send_spans(url, protocol, compression=compression, **files[receiver]) == 0
    assert decode.spans(gateway.received("traces")) == decode.spans(SPANS.body)


@each_protocol
async def test_gzip_shrinks_what_is_on_the_wire(gateway, nursery, protocol):
    sent = []

    async def relay(client):
        async def copy(source, sink, counts):
            async for data in source:
                counts[-1] += len(data)
                await sink.send_all(data)
            both.cancel_scope.cancel()

        port = int(gateway.url("plain", protocol).rpartition(":")[2])
        async with await trio.open_tcp_stream("127.0.0.1", port) as server:
            with suppress(ExceptionGroup):  # Either end may hang up abruptly.
                async with trio.open_nursery() as both:
                    both.start_soon(copy, client, server, sent)
                    both.start_soon(copy, server, client, [0])

    (listener,) = await nursery.start(partial(trio.serve_tcp, relay, 0, host="127.0.0.1"))
    url = f"http://127.0.0.1:{listener.socket.getsockname()[1]}"
    for compression in ("gzip", "none"):
        sent.append(0)
        assert await send_spans(url, protocol, [some_spans(200)], compression=compression) == 0
    assert sent[0] < sent[1] / 4


@both_transports
async def test_each_mistake_in_tls_is_named(gateway, caplog, protocol):
    url, files = gateway.url("mtls", protocol), gateway.files()
    for address, mistake, told in [
        (url, {"certificate": None}, "otlp.certificate"),
        (url, {"certificate": f"{gateway.certificate}.absent"}, "pem.absent: No such file"),
        (url, {"client_key": gateway.certificate}, "not usable; name PEM files"),
        (url.replace("127.0.0.1", "localhost"), {}, "name"),
        (gateway.url("plain", protocol).replace("http", "https"), {}, "TLS failed"),
    ]:
        with pytest.raises(GaveUpError):
            await send_spans(address, protocol, **files | mistake)
        assert told in caplog.messages[-1]
    assert gateway.received("traces") == b""


@both_transports
async def test_by_default_the_systems_authorities_are_trusted(gateway, monkeypatch, protocol):
    monkeypatch.setenv("SSL_CERT_FILE", gateway.certificate)
    assert await send_spans(gateway.url("tls", protocol), protocol) == 0


@both_transports
async def test_renewed_certificates_are_used_at_once(gateway, tmp_path, monkeypatch, protocol):
    """As in a Kubernetes secret, a link is turned from one folder to another."""
    monkeypatch.setattr(endpoint, "MAX_BACKOFF_S", 0.05)
    good, bad, live = gateway.directory / "client", tmp_path / "bad", tmp_path / "live"
    new_pem(bad)

    def renew(folder):
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").rename(live)

    renew(good)
    files = gateway.files()
    files |= {"client_certificate": f"{live}/certificate.pem", "client_key": f"{live}/key.pem"}
    url = gateway.url("mtls", protocol)
    async with endpoint_at(url, "spans", protocol=protocol, **files) as sender:
        assert await sender.deliver([SPANS]) == 0
        renew(bad)  # The connection that is open would still do.
        with trio.move_on_after(0.5) as refused:
            await sender.deliver([SPANS])
        assert refused.cancelled_caught
        renew(good)
        with trio.fail_after(30):
            assert await sender.deliver([SPANS]) == 0
    assert len(decode.spans(gateway.received("traces"))) == 2 * SPANS.items


@each_protocol
async def test_a_part_that_the_collector_finds_too_large_is_halved(gateway, caplog, protocol):
    spans = some_spans(500, name="k" * 2000)
    assert len(spans.body) > 2**20
    assert await send_spans(gateway.url("small", protocol), protocol, [spans]) == 0
    arrived = decode.spans(gateway.received("traces"))
    assert [span.span_id for span in arrived] == [span.span_id for span in decode.spans(spans.body)]
    assert caplog.messages == []


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy(tmp_path, monkeypatch, no_proxies):
    with running_proxy(tmp_path) as (address, log):
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://me:hunter%32@{address}")
        yield address, log


@pytest.fixture
def far_away(monkeypatch):
    """Passes loopback off as another host."""
    monkeypatch.setattr(proxies, "is_loopback", lambda host: False)


@each_protocol
@pytest.mark.parametrize("receiver", ["plain", "mtls"])
async def test_requests_go_through_the_proxy(gateway, proxy, far_away, protocol, receiver):
    url = gateway.url(receiver, protocol)
    assert await send_spans(url, protocol, **gateway.files()) == 0
    assert len(decode.spans(gateway.received("traces"))) == SPANS.items
    assert url.partition("//")[2] in proxy[1].read_text()


@both_transports
async def test_loopback_and_what_no_proxy_lists_go_direct(gateway, proxy, monkeypatch, protocol):
    assert await send_spans(gateway.url("plain", protocol), protocol) == 0
    monkeypatch.setattr(proxies, "is_loopback", lambda host: False)
    monkeypatch.setenv("NO_PROXY", "fd00::/8, 127.0.0.0/24")
    assert await send_spans(gateway.url("plain", protocol), protocol) == 0
    assert "Request" not in proxy[1].read_text()


@both_transports
@pytest.mark.parametrize("setting", ["http://me:secret@{}", "ftp://me:secret@{}", "me:secret@"])
async def test_a_proxy_that_is_of_no_use_is_not_gone_round(
    gateway, proxy, far_away, monkeypatch, caplog, protocol, setting
):
    monkeypatch.setenv("HTTPS_PROXY", setting.format(proxy[0]))
    with pytest.raises(GaveUpError):
        await send_spans(gateway.url("tls", protocol), protocol, **gateway.files())
    assert "HTTPS_PROXY" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    ("entries", "exempt", "others"),
    [
        ("a.test", ["a.test", "b.a.test"], ["ba.test"]),
        (".a.test, *.B.test", ["x.a.test", "x.b.test"], ["a.test", "xb.test"]),
        ("a.test:4318,http://b.test", ["a.test:4318", "b.test"], ["a.test"]),
        ("192.0.2.0/25,192.0.2.200", ["192.0.2.9", "192.0.2.200"], ["192.0.2.199", "a.test"]),
        ("2001:db8::/48,[2001:db8:1::1]:80", ["[2001:db8::5]", "[2001:db8:1::1]"], ["[fd00::1]"]),
        (",/,[,*", ["a.test"], []),
        (",", [], ["a.test", "a.test."]),
    ],
)
def test_what_no_proxy_exempts(monkeypatch, no_proxies, entries, exempt, others):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", entries)
    chosen = {host: proxies.proxy_for(Target(f"http://{host}", 1)) for host in exempt + others}
    assert chosen == dict.fromkeys(exempt) | dict.fromkeys(others, "http://proxy.test:3128")
