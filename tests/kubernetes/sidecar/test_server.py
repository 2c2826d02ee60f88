"""The injector's two ports, over real TLS, and a sidecar that asks one of them."""

import ssl
import subprocess
from types import SimpleNamespace

import httpx2
import msgspec
import pytest
import trio

from telemetry.exporters.prometheus.listener import open_listener, url_of
from telemetry.inject.kubernetes.selection import Policy
from telemetry.inject.webhook import server, switch
from telemetry.inject.webhook.certificate import Certificate
from telemetry.inject.webhook.cluster import Cluster
from telemetry.inject.webhook.model import UntraceableError
from telemetry.inject.webhook.steering import Steering

REVIEW = b'{"request": {"uid": "1"}}'


def issue(folder):
    """Returns a context that trusts the new certificate alone."""
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", folder / "tls.key", "-out", folder / "tls.crt"]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "tls.crt")


@pytest.fixture
async def injector(nursery, tmp_path):
    trust, setup = issue(tmp_path), SimpleNamespace(policy=Policy(enabled=False))
    with open_listener("127.0.0.1", 0) as secure, open_listener("127.0.0.1", 0) as plain:
        nursery.start_soon(server.serve, secure, plain, Certificate(tmp_path), None, setup)
        url = url_of(secure).replace("http", "https")
        yield SimpleNamespace(secure=f"{url}/labelled", plain=url_of(plain), trust=trust)


async def post(injector, body):
    async with httpx2.AsyncClient(verify=injector.trust, trust_env=False, timeout=60) as client:
        return (await client.post(injector.secure, content=body)).status_code


async def test_a_new_certificate_is_used_at_once_and_a_broken_one_never(injector, tmp_path):
    stale, injector.trust = injector.trust, issue(tmp_path)
    assert await post(injector, REVIEW) == 200

    (tmp_path / "tls.crt").write_text("broken")
    assert await post(injector, REVIEW) == 200

    injector.trust = stale
    with pytest.raises(httpx2.ConnectError):
        await post(injector, REVIEW)


async def test_what_is_too_long_or_no_review_is_refused_and_it_lives_on(injector):
    assert await post(injector, b" " * (server.MAX_REVIEW_BYTES + 1)) == 413
    for body in (b"", b"\xff", b"[]", b'{"x":' + b"[" * 30_000):
        assert await post(injector, body) == 400
    assert await post(injector, REVIEW) == 200


async def test_a_sidecar_passes_over_a_wrong_answer_and_keeps_the_switchs(
    injector, nursery, tmp_path
):
    urls = [f"{injector.plain}/healthz", f"{injector.plain}{switch.PATH}"]
    at_admission = switch.Switch(True, "light", "light")
    steering = Steering(tmp_path / "level", at_admission, tmp_path / "memory", urls, 0.05)
    send, levels = trio.open_memory_channel(8)

    await nursery.start(steering.run, lambda *levels: send.send_nowait(levels))

    assert [await levels.receive(), await levels.receive()] == [("light", "light"), ("off", "full")]
    assert not msgspec.json.decode((tmp_path / "memory").read_bytes())["enabled"]


async def test_a_slow_or_old_api_server_leaves_the_pod_untraced(autojump_clock):
    async def slow(*_):
        await trio.sleep_forever()

    async def old(*_):
        return SimpleNamespace(git_version="v1.28.9-eks-1")

    for get, reason in ((slow, "is slow"), (old, "has no sidecars")):
        with pytest.raises(UntraceableError, match=reason):
            await Cluster(SimpleNamespace(get=get)).constraints_of("team")
