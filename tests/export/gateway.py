"""A real Collector with a receiver of each kind, a real proxy, and certificates for them."""

import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from tests.export.receiver import REQUESTS, from_json
from tests.support.needs import WITH_MICROMAMBA, missing, program
from tests.testbed.backends import BIN, eventually

SMALL_LIMIT_BYTES = 2**16
PROXY_USER, PROXY_PASSWORD = "me", "hunter2"


def make_pem(directory, name):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = f"{directory}/{name}.pem", f"{directory}/{name}.key"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    return certificate, key


class Gateway:
    """Its receivers are "plain", "tls", "mtls", "small" and "no_logs"."""

    def __init__(self, directory):
        self.directory = directory
        self.certificate, key = make_pem(directory, "server")
        self.client_certificate, self.client_key = make_pem(directory, "client")
        tls = {"cert_file": self.certificate, "key_file": key}
        self._options = {
            "plain": {},
            "tls": {"tls": tls},
            "mtls": {"tls": tls | {"client_ca_file": self.client_certificate}},
            "small": {},
            "no_logs": {},
        }
        pairs = [(name, kind) for name in self._options for kind in ("http", "grpc")]
        self.ports = dict(zip(pairs, _free_ports(len(pairs)), strict=True))

    def url(self, receiver, protocol):
        scheme = "https" if "tls" in receiver else "http"
        return f"{scheme}://127.0.0.1:{self.ports[receiver, protocol.partition('/')[0]]}"

    def received(self, signal):
        """All that has come since this was last asked, as one protobuf request."""
        path = self.directory / f"{signal}.jsonl"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return REQUESTS[signal].FromString(b"".join(from_json(signal, line) for line in lines))

    def config(self):
        receivers = {}
        for (name, kind), port in self.ports.items():
            protocols = receivers.setdefault(f"otlp/{name}", {"protocols": {}})["protocols"]
            protocols[kind] = {"endpoint": f"127.0.0.1:{port}"} | self._options[name]
        small = receivers["otlp/small"]["protocols"]
        small["http"]["max_request_body_size"] = SMALL_LIMIT_BYTES
        small["grpc"]["max_recv_msg_size_mib"] = 1
        pipelines = {s: {"receivers": [*receivers], "exporters": [f"jsonl/{s}"]} for s in REQUESTS}
        pipelines["logs"]["receivers"].remove("otlp/no_logs")
        return {
            "receivers": receivers,
            "exporters": {f"jsonl/{s}": {"to": f"{self.directory}/{s}.jsonl"} for s in REQUESTS},
            "service": {"telemetry": {"metrics": {"level": "none"}}, "pipelines": pipelines},
        }


@contextmanager
def running_gateway(directory):
    if not (BIN / "otelcol").exists():
        missing(f"needs the Collector: {WITH_MICROMAMBA}, run tests/testbed/install.sh")
    gateway = Gateway(directory)
    (config := directory / "otelcol.yaml").write_text(json.dumps(gateway.config()))
    command = [BIN / "otelcol", "--config", config]
    with _serving(command, directory / "otelcol.log", gateway.ports.values()):
        yield gateway


@contextmanager
def running_proxy(directory):
    """Gives its address, and the path of its log."""
    (port,), log = _free_ports(1), directory / "proxy.log"
    (config := directory / "proxy.conf").write_text(
        f"Listen 127.0.0.1\nPort {port}\nLogLevel Connect\n"
        f"BasicAuth {PROXY_USER} {PROXY_PASSWORD}\n"
    )
    with _serving([program("tinyproxy", "tinyproxy-bin"), "-d", "-c", config], log, [port]):
        yield f"127.0.0.1:{port}", log


@contextmanager
def _serving(command, log, ports):
    def is_listening(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        log.open("w") as output,
        subprocess.Popen(command, env={}, stdout=output, stderr=output) as process,
    ):
        try:
            eventually(lambda: all(map(is_listening, ports)) or log.read_text())
            yield
        finally:
            process.kill()


def _free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]
