"""Runs the real OpenTelemetry Collector, and reads back what it took."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.needs import program
from tests.testbed.programs import free_addresses, running

SIGNALS = ("metrics", "traces", "logs")


@dataclass
class Collector:
    http: str
    grpc: str
    directory: Path

    def requests(self, signal):
        """Each request that it has accepted, as OTLP JSON."""
        path = self.directory / f"{signal}.jsonl"
        lines = path.read_text().split("\n") if path.exists() else [""]
        return [json.loads(line) for line in lines[:-1]]  # The last may be half written.


def self_signed(directory):
    """A certificate for 127.0.0.1 and its key. It serves as authority, server and client."""
    certificate, key = str(directory / "certificate.pem"), str(directory / "key.pem")
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    openssl = program("openssl", "openssl")
    subprocess.run([openssl, *request.split(), *names], check=True, capture_output=True)
    return certificate, key


@contextmanager
def running_collector(directory, *, pem=None, mutual=False, forward=None, addresses=None):
    """It takes every signal over HTTP and gRPC, at `addresses` or any that are free.

    With `pem` from self_signed() it speaks TLS, and if `mutual` asks for that certificate too.
    `forward` gives a further exporter by signal, as (its name, its configuration).
    """
    http, grpc = addresses or free_addresses(2)
    tls = {}
    if pem:
        clients = {"client_ca_file": pem[0]} if mutual else {}
        tls = {"tls": {"cert_file": pem[0], "key_file": pem[1], **clients}}
    exporters, pipelines = {}, {}
    for signal in SIGNALS:
        own = {f"jsonl/{signal}": {"to": str(directory / f"{signal}.jsonl")}}
        if forward and signal in forward:
            own |= [forward[signal]]
        exporters |= own
        pipelines[signal] = {"receivers": ["otlp"], "exporters": list(own)}
    protocols = {"http": {"endpoint": http, **tls}, "grpc": {"endpoint": grpc, **tls}}
    config = {
        "receivers": {"otlp": {"protocols": protocols}},
        "exporters": exporters,
        "service": {"telemetry": {"metrics": {"level": "none"}}, "pipelines": pipelines},
    }
    with running("otelcol", [f"--config=yaml:{json.dumps(config)}"], directory, [http, grpc]):
        scheme = "https" if pem else "http"
        yield Collector(f"{scheme}://{http}", f"{scheme}://{grpc}", directory)
