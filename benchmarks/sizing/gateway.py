"""What the real OpenTelemetry Collector spends on a fleet's requests. It needs the test bed."""

import json
import os
import re
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.sink import sink
from tests.testbed.programs import free_addresses, running

_HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}


def measure(flows, gpus, seconds):
    """Replays each signal's flow for so many GPUs, each process in a request of its own.

    Returns the cores used, the peak MiB, and the share of the wanted pace that was kept.
    """
    schedule = sorted(
        (number * flow.interval_s / gpus, signal, flow.bodies[number % len(flow.bodies)])
        for signal, flow in flows.items()
        for number in range(round(gpus * seconds / flow.interval_s))
    )
    (address,) = free_addresses(1)
    with tempfile.TemporaryDirectory() as scratch, sink(lambda *_: None) as backend:
        arguments = [f"--config=yaml:{json.dumps(_config(address, backend))}"]
        with (
            running("otelcol", arguments, Path(scratch), [address]) as collector,
            closing(HTTPConnection(address)) as connection,
        ):
            before_s, began = _cpu_s(collector.pid), time.monotonic()
            for at_s, signal, body in schedule:
                time.sleep(max(0, began + at_s - time.monotonic()))
                connection.request("POST", f"/v1/{signal}", body, _HEADERS)
                with connection.getresponse() as response:
                    assert response.status == 200, response.read()
                    response.read()
            pace = min(1, seconds / (time.monotonic() - began))
            status = Path(f"/proc/{collector.pid}/status").read_text()
            peak_mib = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
            return (_cpu_s(collector.pid) - before_s) / seconds, peak_mib, pace


def _config(address, backend):
    """Like configs/collector/gateway.yaml, it neither batches nor queues."""
    pipeline = {"receivers": ["otlp"], "exporters": ["otlp_http"]}
    return {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": address}}}},
        "exporters": {"otlp_http": {"endpoint": backend, "sending_queue": {"enabled": False}}},
        "service": {
            "telemetry": {"metrics": {"level": "none"}},
            "pipelines": {"metrics": pipeline, "traces": pipeline},
        },
    }


def _cpu_s(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
