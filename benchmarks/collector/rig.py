"""A real `gputap collect` with its default settings, a receiver on loopback, and workloads."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from benchmarks.collector import usage
from benchmarks.gpu.receiver import Receiver
from telemetry.collector.directory import segment_paths

_LOOK_S = 0.25
_PATIENCE_S = 120


@contextmanager
def collecting(stage):
    with ExitStack() as stack:
        yield Rig(stack, stage)


class Rig:
    def __init__(self, stack, stage):
        self._stack, self._program = stack, stage.workload
        self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        self._receiver = stack.enter_context(closing(Receiver()))
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GPUTAP_", "OTEL_")) and not name.lower().endswith("_proxy")
        } | {"GPUTAP_DIR": str(self._directory)}
        self._workloads = []
        self.made = self.timed = 0
        self.peak = usage.Memory(0, 0)

        self._log = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": self._receiver.url} | stage.variables
        command = [sys.executable, "-m", "gputap", "collect"]
        self._collector = self._spawn(command, variables, stderr=self._log)
        self.pid = self._collector.pid
        self._wait_until(lambda: "collecting from" in Path(self._log.name).read_text())

    def start_workload(self, level, *arguments):
        """See workload.c for the arguments."""
        command = [self._program, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._workloads.append(self._spawn(command, {"GPUTAP_LEVEL": level}, **pipes))

    def watch(self, seconds):
        """Returns the share of a core that the collector used meanwhile."""
        began, cpu_before_s = time.monotonic(), usage.cpu_s(self.pid)
        self._wait_until(lambda: time.monotonic() - began >= seconds, seconds + _PATIENCE_S)
        return (usage.cpu_s(self.pid) - cpu_before_s) / (time.monotonic() - began)

    def end_workloads(self, *, interrupt=True):
        for workload in self._workloads if interrupt else ():
            workload.stdin.close()
        while self._workloads:
            with self._workloads.pop() as workload:
                made, timed = map(int, workload.stdout.readline().split())
            self.made += made
            self.timed += timed

    def await_last_exports(self):
        """A segment goes once the receiver has its totals."""
        self._wait_until(lambda: not segment_paths(self._directory))

    def finish(self):
        """Returns how far the receiver's totals are from the workloads', and the losses told."""
        self.end_workloads()
        self.await_last_exports()
        self._collector.terminate()
        self._collector.wait(_PATIENCE_S)
        totals = _totals(self._receiver.bodies["metrics"])
        missing = abs(self.made - totals["gputap.kernel.launches"])
        missing += abs(self.timed - totals["gputap.kernel.timed"])
        return max(missing, totals["gputap.events.lost"])

    def _spawn(self, command, variables, **options):
        process = subprocess.Popen(command, env=self._environment | variables, **options)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def _wait_until(self, condition, patience_s=_PATIENCE_S):
        deadline = time.monotonic() + patience_s
        while True:
            self.peak = usage.Memory(*map(max, self.peak, usage.memory(self.pid)))
            if condition():
                return
            if self._collector.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"the collector ended or is stuck:\n{Path(self._log.name).read_text()}")
            time.sleep(_LOOK_S)


def _totals(bodies):
    """By metric, the sum of each series' last value."""
    last = {}
    for request in map(ExportMetricsServiceRequest.FromString, bodies):
        for each in request.resource_metrics:
            resource = each.resource.SerializeToString()
            for metric in (metric for scope in each.scope_metrics for metric in scope.metrics):
                for point in metric.sum.data_points:
                    labels = frozenset(pair.SerializeToString() for pair in point.attributes)
                    last[metric.name, resource, labels] = point.as_int
    totals = Counter()
    for (name, _, _), value in last.items():
        totals[name] += value
    return totals
