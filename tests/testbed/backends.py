"""Runs the real Collector, with VictoriaMetrics and Jaeger behind it, on loopback."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

from tests.testbed.collector import Collector, running_collector
from tests.testbed.programs import BIN, eventually, free_addresses, get, running
from tests.testbed.prometheus import Prometheus

__all__ = ["BIN", "eventually", "get", "running_backends", "running_victoria"]


class Victoria(Prometheus):
    def api(self, path, **query):
        get(f"{self.url}/internal/force_flush")
        return super().api(path, **query)


@dataclass
class Backends:
    collector: Collector
    victoria: str
    jaeger: str

    @property
    def otlp(self):
        return self.collector.http

    def promql(self, query, label=None):
        return Victoria(self.victoria).promql(query, label)

    def spans(self, service):
        """Jaeger's spans of that service, each with its tags as a dict."""
        found = json.loads(get(f"{self.jaeger}/api/traces", service=service, limit=1000))["data"]
        return [
            span | {"tags": {tag["key"]: tag["value"] for tag in span["tags"]}}
            for trace in found or ()
            for span in trace["spans"]
        ]


@contextmanager
def running_backends(directory):
    """Their logs and data go in `directory`."""
    with running_victoria(directory) as victoria, _running_jaeger(directory) as (jaeger, zipkin):
        to_victoria = {
            "endpoint": f"{victoria.url}/opentelemetry",
            "sending_queue": {"num_consumers": 1},  # Keeps samples in order.
        }
        forward = {
            "metrics": ("otlp_http", to_victoria),
            "traces": ("zipkin", {"to": f"http://{zipkin}/api/v2/spans"}),
        }
        with running_collector(directory, forward=forward) as collector:
            yield Backends(collector, victoria.url, f"http://{jaeger}")


@contextmanager
def running_victoria(directory):
    """It takes OTLP metrics under /opentelemetry."""
    (address,) = free_addresses(1)
    arguments = [
        f"-httpListenAddr={address}",
        f"-storageDataPath={directory}/victoria",
        "-opentelemetry.usePrometheusNaming",
        "-search.latencyOffset=1ms",
        "-search.disableCache",
        "-memory.allowedBytes=256MiB",
    ]
    with running("victoria-metrics", arguments, directory, [address]):
        yield Victoria(f"http://{address}")


@contextmanager
def _running_jaeger(directory):
    ui, zipkin, query_grpc, admin, collector_grpc = free_addresses(5)
    # Jaeger listens on every interface for each port that it is not given.
    unused = ["collector.http-server.host-port", "http-server.host-port"] + [
        f"processor.{protocol}.server-host-port"
        for protocol in ("jaeger-binary", "jaeger-compact", "zipkin-compact")
    ]
    arguments = [
        f"--query.http-server.host-port={ui}",
        f"--query.grpc-server.host-port={query_grpc}",
        f"--collector.zipkin.host-port={zipkin}",
        f"--collector.grpc-server.host-port={collector_grpc}",
        f"--admin.http.host-port={admin}",
        *(f"--{flag}=127.0.0.1:0" for flag in unused),
        "--collector.queue-size=200000",
    ]
    environment = {"JAEGER_DISABLED": "true"}  # Or Jaeger traces its own queries.
    with running("jaeger-all-in-one", arguments, directory, [ui, zipkin], environment):
        yield ui, zipkin
