"""Sidecar mode: the pods, and the requests, that reach the injector."""

import socket
import ssl
import subprocess

import msgspec
import trio

from telemetry.inject.webhook import server
from telemetry.inject.webhook.certificate import Certificate
from telemetry.inject.webhook.constraints import Constraints
from tests.fuzz.effort import fuzz
from tests.fuzz.limits import MIB, capped
from tests.fuzz.mutation import mutate_bytes, mutate_tree
from tests.kubernetes.sidecar.test_review import SETUP, SIZED, admit
from tests.support import needs

_SECRET = "hunter2"
_ARCHITECTURE = {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}
_TERMS = {"nodeSelectorTerms": [{"matchExpressions": [_ARCHITECTURE]}]}
_CONTAINER = {
    "resources": {"limits": SIZED, "requests": SIZED},
    "env": [{"name": "TOKEN", "value": _SECRET}],
    "ports": [{"containerPort": 29464}],
    "volumeMounts": [{"name": "data", "mountPath": "/var/run/data"}],
}
_POD = {
    "metadata": {
        "generateName": "train-5d9-",
        "labels": {"pod-template-hash": "5d9"},
        "annotations": {"gputap.io/level": "full", "gputap.io/containers": "first,main"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "train-5d9", "controller": True}],
    },
    "spec": {
        "initContainers": [_CONTAINER | {"name": "first", "env": [{"name": "LD_PRELOAD"}]}],
        "containers": [_CONTAINER | {"name": "main"}],
        "volumes": [{"name": "data", "emptyDir": {}}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": _TERMS}},
        "securityContext": {"runAsUser": 0},
    },
}
_BOUNDS = {"min": {"cpu": "10m"}, "max": {"memory": "8Gi"}, "default": {"cpu": "1"}}
_NAMESPACE = {
    "ranges": [{"spec": {"limits": [_BOUNDS | {"type": kind} for kind in ("Container", "Pod")]}}],
    "quotas": [{"spec": {"hard": {"cpu": "9"}, "scopes": ["Terminating"]}}],
}


def as_sent(tree):
    return msgspec.json.decode(msgspec.json.encode(tree))


def test_every_pod_is_allowed_with_a_patch_that_applies_and_no_secret_is_told(caplog):
    injected, warnings = admit(as_sent(_POD), _NAMESPACE)
    assert injected != _POD
    assert not warnings

    def trial(rng):
        caplog.clear()
        odd = as_sent(mutate_tree(rng, as_sent(rng.choice([_POD, injected]))))
        once, warnings = admit(odd, _NAMESPACE)
        assert _SECRET not in f"{warnings}{caplog.text}"
        assert admit(once, _NAMESPACE)[0] == once

    fuzz(trial, quick=100)


async def no_constraints(_namespace):
    await trio.lowlevel.checkpoint()
    return Constraints()


async def statuses_for(requests, folder, constraints_of=no_constraints):
    """They are sent side by side."""
    trust, statuses = ssl.create_default_context(cafile=folder / "tls.crt"), []

    async def send(request):
        stream = await trio.open_ssl_over_tcp_stream("127.0.0.1", port, ssl_context=trust)
        async with stream.transport_stream:
            try:
                await stream.send_all(request)
                await stream.transport_stream.send_eof()
                statuses.append((await stream.receive_some())[9:12].decode())
            except trio.BrokenResourceError:
                statuses.append("")

    loopback = ("127.0.0.1", 0)
    with socket.create_server(loopback) as secure, socket.create_server(loopback) as plain:
        port, certificate = secure.getsockname()[1], Certificate(folder)
        async with trio.open_nursery() as serving:
            serving.start_soon(server.serve, secure, plain, certificate, constraints_of, SETUP)
            async with trio.open_nursery() as sending:
                for request in requests:
                    sending.start_soon(send, request)
            serving.cancel_scope.cancel()
    return statuses


def with_a_certificate(folder):
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", folder / "tls.key", "-out", folder / "tls.crt"]
    openssl = needs.program("openssl", "openssl")
    subprocess.run([openssl, *request.split(), *files], check=True, capture_output=True)
    return folder


def review_of(pod):
    request = {"uid": "1", "operation": "CREATE", "namespace": "team", "object": pod}
    return msgspec.json.encode({"request": request})


def post(body):
    return b"POST /labelled HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def test_no_request_stops_the_injector(tmp_path):
    folder, body, seen = with_a_certificate(tmp_path), review_of(_POD), set()
    chunked = b"POST /labelled HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
    chunked += b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)

    def trial(rng):
        requests = [post(mutate_bytes(rng, body)) for _ in range(10)]
        requests += [mutate_bytes(rng, chunked[:90]) + chunked[90:] for _ in range(10)]
        seen.update(trio.run(statuses_for, requests, folder))

    fuzz(trial, quick=2)

    assert {"200", "400"} <= seen


def test_reviews_that_ask_for_too_much_are_refused(tmp_path):
    folder, swollen = with_a_certificate(tmp_path), review_of(_POD | {"a": [{}] * 300_000})
    assert len(swollen) < server.MAX_REVIEW_BYTES

    with capped():
        assert trio.run(statuses_for, [post(swollen)] * 4, folder) == ["413"] * 4
        assert trio.run(statuses_for, [post(bytes(8 * MIB))], folder) in (["413"], [""])


def test_only_a_few_reviews_are_held_while_the_api_server_is_slow(tmp_path):
    waiting = most = 0

    async def slowly(_namespace):
        nonlocal waiting, most
        waiting += 1
        most = max(most, waiting)
        await trio.sleep(0.3)
        waiting -= 1
        return Constraints()

    requests, folder = [post(review_of(_POD))] * 12, with_a_certificate(tmp_path)

    assert trio.run(statuses_for, requests, folder, slowly) == ["200"] * 12
    assert 0 < most <= 8
