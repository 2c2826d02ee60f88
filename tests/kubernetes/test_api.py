"""Against a mock, for what the real server in tests/cluster does too seldom."""

import json
import shutil
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from telemetry.inject.kubernetes.api import ApiError, open_api
from telemetry.inject.kubernetes.objects import Pod
from tests.testbed.collector import self_signed
from tests.testbed.programs import free_addresses

PODS = "/api/v1/pods"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append((query, self.headers["authorization"]))
        status, *lines = self.server.answers.pop(0)
        self.send_response(status)
        self.end_headers()
        for line in lines:
            text = line if isinstance(line, str) else json.dumps(line, ensure_ascii=False)
            self.wfile.write(f"{text}\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, cleanup):
    certificate, key = self_signed(tmp_path)
    shutil.copy(certificate, tmp_path / "ca.crt")
    (tmp_path / "token").write_text("first\n")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.answers, server.requests = [], []
    server.open = lambda: open_api(variables(server.server_port), tmp_path)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    cleanup.callback(server.shutdown)
    return server


def variables(port):
    return {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(port)}


def pod(name, version="1", **annotations):
    return {"metadata": {"name": name, "resourceVersion": version, "annotations": annotations}}


async def test_a_replaced_token_is_used_at_once(server, tmp_path):
    server.answers = [(200, pod("a"))] * 2
    async with server.open() as api:
        assert (await api.get(f"{PODS}/a", Pod)).metadata.name == "a"
        (tmp_path / "token").write_text("second")
        await api.get(f"{PODS}/a", Pod)
    assert [token for _, token in server.requests] == ["Bearer first", "Bearer second"]


async def test_a_list_takes_every_page(server):
    server.answers = [
        (200, {"metadata": {"resourceVersion": "7", "continue": "more"}, "items": [pod("a")]}),
        (200, {"metadata": {"resourceVersion": "7"}, "items": [pod("b")]}),
    ]
    async with server.open() as api:
        pods, version = await api.list(PODS, Pod, {"fieldSelector": "spec.nodeName=n"})
    assert ([each.metadata.name for each in pods], version) == (["a", "b"], "7")
    second, _ = server.requests[1]
    assert (second["continue"], second["fieldSelector"]) == ("more", "spec.nodeName=n")


async def test_a_watch_reports_changes_and_where_to_go_on(server):
    events = [
        {"type": "ADDED", "object": pod("a", "8", note="x\x85y" + "z" * 100_000)},
        {"type": "DELETED", "object": pod("a", "9")},
        {"type": "BOOKMARK", "object": pod("", "12")},
    ]
    server.answers, seen = [(200, *events)], []
    async with server.open() as api:
        version = await api.watch(PODS, Pod, "7", lambda *change: seen.append(change))
    assert [(each.metadata.name, gone) for each, gone in seen] == [("a", False), ("a", True)]
    assert (server.requests[0][0]["resourceVersion"], version) == ("7", "12")


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        ((200, {"type": "ERROR", "object": {"code": 410, "message": "too old"}}), 410, "too old"),
        ((403, {"code": 403, "message": "pods is forbidden"}), 403, "pods is forbidden"),
        ((502, "<html>"), 502, "answered 502"),
        ((429, {"message": "slow down"}), 429, "answered 429"),
        ((200, "<html>"), None, "cannot read"),
    ],
)
async def test_a_bad_answer_is_an_api_error(server, answer, status, words):
    server.answers = [answer]
    async with server.open() as api:
        with pytest.raises(ApiError, match=words) as raised:
            await api.watch(PODS, Pod, "7", print)
    assert raised.value.status == status


async def test_a_server_that_is_down_is_an_api_error(server, tmp_path):
    port = free_addresses(1)[0].partition(":")[2]
    async with open_api(variables(port), tmp_path) as api:
        with pytest.raises(ApiError, match="no answer from the API server"):
            await api.get(PODS, Pod)


async def test_the_token_goes_to_no_server_of_another_authority(server, tmp_path):
    (other := tmp_path / "other").mkdir()
    shutil.copy(self_signed(other)[0], tmp_path / "ca.crt")
    async with server.open() as api:
        with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
            await api.get(PODS, Pod)
    assert not server.requests


@pytest.mark.parametrize(
    ("environment", "remedy"), [({}, "run this in a pod"), (variables(1), "mount the service")]
)
async def test_outside_a_pod_the_remedy_is_named(tmp_path, environment, remedy):
    with pytest.raises(ApiError, match=remedy):
        async with open_api(environment, tmp_path):
            pass
