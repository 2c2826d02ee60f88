"""Runs a command under a real collector, and works out what its requests come to in a second."""

import gzip
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from statistics import mean

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.sink import sink
from telemetry.config import Settings
from telemetry.inject.environment import hook_variables

METRIC_INTERVAL_S, TRACE_INTERVAL_S = 60, 5  # The defaults.
_GPUTAP = [sys.executable, "-m", "gputap"]
_POD = (
    "k8s.cluster.name=training-east-1,k8s.namespace.name=foundation-models,"
    "k8s.node.name=gpu-node-0417,k8s.job.name=pretrain-70b,k8s.container.name=trainer,"
    "k8s.pod.name=pretrain-70b-worker-52-x7k2q,k8s.pod.uid=3f0c9a52-7d1e-4b86-9c35-e8a1d6f04b27"
)


@dataclass
class Flow:
    """One process's, or one node's, steady requests of one signal."""

    bodies: list[bytes]  # As sent, with gzip.
    items: float  # Samples or spans in a request.
    interval_s: float

    @property
    def items_per_s(self):
        return self.items / self.interval_s

    @property
    def sent_bytes_per_s(self):
        return mean(map(len, self.bodies)) / self.interval_s

    @property
    def plain_bytes_per_s(self):
        return mean(len(gzip.decompress(body)) for body in self.bodies) / self.interval_s


def record(command, variables):
    """The flows of metrics by process id (None for the node's own), and that of spans."""
    bodies = defaultdict(list)
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as directory,
        sink(lambda signal, body: bodies[signal].append(body)) as url,
    ):
        environment = {key: value for key, value in os.environ.items() if "OTEL_" not in key}
        environment |= {
            "GPUTAP_DIR": directory,
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OTEL_RESOURCE_ATTRIBUTES": _POD,
            # An export is as large whatever the time since the last.
            "OTEL_METRIC_EXPORT_INTERVAL": str(1000 * TRACE_INTERVAL_S),
        }
        pipes = {"stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*_GPUTAP, "collect"], env=environment | variables, **pipes) as own:
            try:
                own.stderr.readline()
                hooks = hook_variables(Settings(dir=directory), os.environ)
                hooks["OTEL_RESOURCE_ATTRIBUTES"] = _POD
                subprocess.run(command, env=os.environ | hooks, stdout=sys.stderr, check=True)
            finally:
                own.terminate()
                own.communicate()
    return _metric_flows(bodies["metrics"]), _span_flow(bodies["traces"])


def _metric_flows(bodies):
    """The busiest process's, and a list of those that the node has whatever runs on it."""
    exports = defaultdict(list)
    for body in bodies:
        for each in ExportMetricsServiceRequest.FromString(gzip.decompress(body)).resource_metrics:
            metrics = [metric for scope in each.scope_metrics for metric in scope.metrics]
            is_process = any(metric.name == "gputap.hook.status" for metric in metrics)
            owner = str(each.resource) if is_process else metrics[0].name
            alone = ExportMetricsServiceRequest(resource_metrics=[each]).SerializeToString()
            exports[is_process, owner].append(
                (gzip.compress(alone, 3), 1 + sum(map(_series, metrics)))
            )
    flows = defaultdict(list)
    for (is_process, _), own in exports.items():
        steady = own[len(own) // 2 : -1] or own[-1:]
        packed, series = zip(*steady, strict=True)
        flows[is_process].append(Flow(list(packed), mean(series), METRIC_INTERVAL_S))
    if not flows[True]:
        sys.exit("the command used no GPU, so there is nothing to measure")
    return max(flows[True], key=lambda flow: flow.items), flows[False]


def _series(metric):
    """As Prometheus counts them. A native histogram is one."""
    points = getattr(metric, metric.WhichOneof("data")).data_points
    if metric.HasField("histogram"):
        return sum(len(point.bucket_counts) + 2 for point in points)
    return len(points)


def _span_flow(bodies):
    traces = []
    for body in bodies:
        for each in ExportTraceServiceRequest.FromString(gzip.decompress(body)).resource_spans:
            alone = ExportTraceServiceRequest(resource_spans=[each]).SerializeToString()
            spans = sum(len(scope.spans) for scope in each.scope_spans)
            traces.append((gzip.compress(alone, 3), spans))
    packed, spans = zip(*traces[1:-1] or traces, strict=True)
    return Flow(list(packed), mean(spans), TRACE_INTERVAL_S)
