"""An OTLP receiver on loopback. It keeps what it gets, and decodes it only when asked."""

import gzip
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.headers["content-encoding"] == "gzip":
            body = gzip.decompress(body)
        self.server.bodies[self.path].append(body)
        self.send_response(200)
        self.send_header("content-type", "application/x-protobuf")
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def _attribute(holder, key):
    return next((pair.value for pair in holder.attributes if pair.key == key), None)


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies = {"/v1/metrics": [], "/v1/traces": [], "/v1/logs": []}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def _metrics(self):
        for body in list(self.bodies["/v1/metrics"]):
            yield from ExportMetricsServiceRequest.FromString(body).resource_metrics

    def exports(self, pid):
        """One process's counters by Unix time, each as {(metric, kernel's name or ""): value}."""
        exports = defaultdict(lambda: defaultdict(float))
        for each in self._metrics():
            owner = _attribute(each.resource, "process.pid")
            if owner is None or owner.int_value != pid:
                continue
            for metric in (metric for scope in each.scope_metrics for metric in scope.metrics):
                for point in metric.sum.data_points:
                    name = _attribute(point, "gputap.kernel.name")
                    key = metric.name, "" if name is None else name.string_value
                    exports[point.time_unix_nano][key] += point.as_int or point.as_double
        return dict(sorted(exports.items()))

    def totals(self):
        """How many points of counters came, and how many spans."""
        scopes = (scope for each in self._metrics() for scope in each.scope_metrics)
        points = sum(len(metric.sum.data_points) for scope in scopes for metric in scope.metrics)
        requests = map(ExportTraceServiceRequest.FromString, self.bodies["/v1/traces"])
        resources = (each for request in requests for each in request.resource_spans)
        return points, sum(len(scope.spans) for each in resources for scope in each.scope_spans)
