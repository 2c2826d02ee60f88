"""An OTLP receiver on loopback. It keeps what it gets, and decodes it only when asked."""

import gzip
from collections import defaultdict
from contextlib import ExitStack

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.sink import sink


def _attribute(holder, key):
    return next((pair.value for pair in holder.attributes if pair.key == key), None)


class Receiver:
    def __init__(self):
        self.bodies = defaultdict(list)
        self._serving = ExitStack()
        self.url = self._serving.enter_context(sink(self._take))

    def _take(self, signal, body):
        self.bodies[signal].append(gzip.decompress(body))

    def close(self):
        self._serving.close()

    def _metrics(self):
        for body in list(self.bodies["metrics"]):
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
        requests = map(ExportTraceServiceRequest.FromString, self.bodies["traces"])
        resources = (each for request in requests for each in request.resource_spans)
        return points, sum(len(scope.spans) for each in resources for scope in each.scope_spans)
