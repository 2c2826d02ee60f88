"""One real Collector with a receiver of each kind, and a real proxy."""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.export.receiver import REQUESTS, from_json
from tests.support.needs import program
from tests.testbed.collector import self_signed
from tests.testbed.programs import eventually, free_addresses, running

PROTOCOLS = ("http/protobuf", "http/json", "grpc")


def new_pem(directory):
    directory.mkdir()
    return self_signed(directory)


class Gateway:
    """Its receivers are "plain", "tls", "mtls", "no_logs", and "small", which takes 1 MiB."""

    def __init__(self, directory):
        self.directory = directory
        self.certificate, key = new_pem(directory / "server")
        self.client_certificate, self.client_key = new_pem(directory / "client")
        tls = {"cert_file": self.certificate, "key_file": key}
        self._options = {
            "plain": {},
            "tls": {"tls": tls},
            "mtls": {"tls": tls | {"client_ca_file": self.client_certificate}},
            "no_logs": {},
            "small": {},
        }
        pairs = [(name, kind) for name in self._options for kind in ("http", "grpc")]
        self.addresses = dict(zip(pairs, free_addresses(len(pairs)), strict=True))

    def url(self, receiver, protocol):
        scheme = "https" if "tls" in receiver else "http"
        return f"{scheme}://{self.addresses[receiver, protocol.partition('/')[0]]}"

    def files(self):
        names = ("certificate", "client_certificate", "client_key")
        return {name: getattr(self, name) for name in names}

    def received(self, signal):
        """All that has come since this was last asked, as the bytes of one request."""
        path = self.directory / f"{signal}.jsonl"
        lines = path.read_bytes().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return b"".join(from_json(signal, line) for line in lines)

    def config(self):
        receivers = {}
        for (name, kind), address in self.addresses.items():
            protocols = receivers.setdefault(f"otlp/{name}", {"protocols": {}})["protocols"]
            protocols[kind] = {"endpoint": address} | self._options[name]
        small = receivers["otlp/small"]["protocols"]
        small["http"]["max_request_body_size"] = 2**20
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
    gateway = Gateway(directory)
    config = f"--config=yaml:{json.dumps(gateway.config())}"
    with running("otelcol", [config], directory, [*gateway.addresses.values()]):
        yield gateway


@contextmanager
def running_proxy(directory):
    """Gives its address and the path of its log. It wants the user me, with hunter2."""
    (address,), log, config = free_addresses(1), directory / "proxy.log", directory / "proxy.conf"
    host, port = address.split(":")
    config.write_text(f"Listen {host}\nPort {port}\nLogLevel Connect\nBasicAuth me hunter2\n")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) == 0

    command = [program("tinyproxy", "tinyproxy-bin"), "-d", "-c", config]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as proxy:
        try:
            eventually(is_listening)
            yield address, log
        finally:
            proxy.kill()
