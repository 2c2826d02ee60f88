"""The checks of endpoints, against the real Collector and a real proxy."""

import os
import socket

import pytest
import trio

from telemetry.cli.doctor.endpoints import check_endpoints
from telemetry.config import load_settings
from telemetry.exporters.otlp import proxies
from tests.doctor.reading import sections, told
from tests.export.gateway import PROTOCOLS, running_gateway, running_proxy
from tests.export.receiver import Receiver, Reply
from tests.support import needs
from tests.support.tracing import GPUTAP
from tests.testbed.programs import free_addresses

both_transports = pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with running_gateway(tmp_path_factory.mktemp("gateway")) as running:
        yield running


def check(url, protocol="http/protobuf", timeout_s=30, **options):
    options |= {"endpoint": url, "protocol": protocol}
    variables = {f"OTEL_EXPORTER_OTLP_{key.upper()}": value for key, value in options.items()}
    return told(check_endpoints(load_settings({}, variables), timeout_s))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_endpoint_that_works_is_given_no_data(gateway, protocol):
    url = gateway.url("mtls", protocol)

    words = check(url, protocol, **gateway.files())

    assert words == f"ok {url} ({protocol}) takes metrics, spans and logs."
    assert [gateway.received(signal) for signal in ("metrics", "traces", "logs")] == [b""] * 3


@both_transports
def test_logs_are_missed_only_if_they_were_asked_for(gateway, protocol):
    url = gateway.url("no_logs", protocol)

    assert "takes metrics and spans. note" in check(url, protocol)
    assert "FAIL" in check(url, protocol, logs_endpoint=f"{url}/v1/logs")


@both_transports
def test_each_way_of_failing_is_told_apart(gateway, protocol):
    other = gateway.url("plain", "http" if protocol == "grpc" else "grpc")
    for url, said in [
        (f"http://{free_addresses(1)[0]}", "Connection refused"),
        (gateway.url("tls", protocol), "otlp.certificate"),
        (gateway.url("plain", protocol).replace("http", "https"), "TLS failed"),
        (other, "gRPC's"),
    ]:
        assert (words := check(url, protocol)).startswith("FAIL")
        assert said in words


@both_transports
def test_an_unknown_host_and_a_missing_spool_are_named(gputap, protocol):
    needs.root()
    without_a_network = [needs.program("unshare", "util-linux"), "--net"]
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://backend.invalid:4317",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "GPUTAP_SPOOL_DIR": str(gputap.directory / "not" / "mounted"),
        "no_proxy": "*",
    }

    result = gputap.finish(gputap.spawn([*without_a_network, *GPUTAP, "doctor"], variables))

    said = sections(result)["Export"]
    assert said.startswith("FAIL http://backend.invalid:4317")
    assert "Fix: check the endpoint's host name. FAIL No spool can be kept" in said


@both_transports
def test_a_backend_that_never_answers_fails_in_time(protocol):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"

        assert "no answer in 0.3 s" in check(url, protocol, timeout_s=0.3)


@both_transports
def test_a_proxy_is_named_without_its_password(gateway, tmp_path, monkeypatch, protocol):
    monkeypatch.setattr(proxies, "is_loopback", lambda host: False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    url = gateway.url("tls", protocol)
    with running_proxy(tmp_path) as (address, _):
        for password, said in (("hunter2", "takes metrics"), ("hunter3", "the proxy refused")):
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:{password}@{address}")
            words = check(url, protocol, certificate=gateway.certificate)
            assert f"through the proxy http://{address}," in words
            assert (said in words, "hunter" in words) == (True, False)


async def test_a_refusal_is_quoted_without_secrets_and_no_redirect_is_followed(gputap, nursery):
    receiver, elsewhere = Receiver(), Receiver()
    await nursery.start(receiver.serve)
    await nursery.start(elsewhere.serve)
    text = {"content-type": "text/plain"}
    receiver.default = {
        "metrics": Reply(401, b"\x1b[2J bad key hunter2", text),
        "traces": Reply(307, headers={"location": f"{elsewhere.url}/v1/traces"}),
        "logs": Reply(400, b"no records", text),
    }
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url.replace("//", "//admin:hunter3@"),
        "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{receiver.url}/v1/logs",
        "OTEL_EXPORTER_OTLP_HEADERS": "api-key=hunter2",
    }

    result = await trio.to_thread.run_sync(lambda: gputap("doctor", env=variables))

    said = sections(result)["Export"]
    assert "metrics: HTTP 401 ([2J bad key ***). Fix: check the credentials" in said
    assert "spans: HTTP 307" in said
    assert "refuses an empty export of logs" in said
    assert ("hunter" in result.stdout, elsewhere.requests) == (False, [])
    assert [request.body for request in receiver.requests] == [b""] * 3
