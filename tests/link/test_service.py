"""A web service with the stock SDK shows its kernels under the right request in Jaeger."""

import json
import os
import re
import subprocess
import sys
import tomllib
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.rocm_sim import rig as rocm
from tests.support.needs import missing
from tests.support.tracing import GPUTAP
from tests.testbed.backends import BIN, eventually, get

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
APPLICATION = BIN.with_name("application")
INSTRUMENT = [sys.executable, APPLICATION / "bin/opentelemetry-instrument", sys.executable]
TOGETHER = 6
NUMBERS = range(12, 12 + 3 * TOGETHER)


@pytest.fixture
def python_path(tmp_path):
    """The application's packages, and gputap with the entry points that its wheel declares."""
    if not APPLICATION.exists():
        missing("needs opentelemetry-instrument: run tests/link/install.sh")
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path / "gputap-0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: gputap\nVersion: 0\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, points in groups.items():
            print(f"[{group}]", *map(" = ".join, points.items()), sep="\n", file=file)
    return f"PYTHONPATH={APPLICATION}:{tmp_path}:{ROOT}"


def exporting_to(backends, service):
    return os.environ | {
        "OTEL_SERVICE_NAME": service,
        "OTEL_EXPORTER_OTLP_ENDPOINT": backends.otlp,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
    }


def serve(backends, command, variables, summary):
    """Returns the service's name, once it has answered every request and ended."""
    service = f"test-{uuid.uuid4()}"
    environment = exporting_to(backends, service) | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    run = [*GPUTAP, "run", "--level", "full", "--summary", summary, "--", *map(str, command)]
    with subprocess.Popen(run, env=environment, **pipes) as server:
        ports = server.stdout.readline().split()
        urls = [f"http://127.0.0.1:{ports[i // TOGETHER]}/{n}" for i, n in enumerate(NUMBERS)]
        for first in range(0, len(urls), TOGETHER):
            with ThreadPoolExecutor(TOGETHER) as clients:
                list(clients.map(get, urls[first : first + TOGETHER]))
    assert server.returncode == 0
    return service


def kernels_by_parent(backends, service):
    """Counts them by their parent's name and request, and by the request that launched them."""
    spans = backends.spans(service)
    by_id = {(span["traceID"], span["spanID"]): span for span in spans}
    found = Counter()
    for span in spans:
        if span["operationName"] == "sim_busy":
            (reference,) = span["references"]
            parent = by_id.get((reference["traceID"], reference["spanID"]))
            if not parent:
                found["orphan"] += 1
            elif parent["operationName"] != "GPU summary":
                numbers = parent["tags"]["number"], span["tags"]["gputap.kernel.blocks"]
                found[parent["operationName"], *map(int, numbers)] += 1
    return found


EXPECTED = {(name, n, n): count for n in NUMBERS for name, count in (("request", 3), ("inner", 2))}


def check_links(backends, command, variables, folder, may_lose=0):
    service = serve(backends, command, variables, folder / "summary.json")
    lost, expected = json.loads((folder / "summary.json").read_text())["lost"], Counter(EXPECTED)

    assert lost <= may_lose * expected.total()
    eventually(lambda: (expected - kernels_by_parent(backends, service)).total() <= lost)
    eventually(lambda: kernels_by_parent(backends, service) - expected, Counter())


def test_on_the_cuda_driver_with_one_line(backends, rig, python_path, tmp_path):
    command = ["env", python_path, sys.executable, HERE / "service.py", "stub", TOGETHER, "manual"]

    # A launch that is held up on a busy machine gets no time, and so no span. That is counted.
    check_links(backends, command, rig.env, tmp_path, may_lose=0.2)


def test_on_rocm_under_opentelemetry_instrument(backends, python_path, tmp_path):
    rocm.require()
    command = rocm.command("env", python_path, *INSTRUMENT, HERE / "service.py", "hip", TOGETHER)

    check_links(backends, command, {}, tmp_path)


def follow_the_link(backends, service, request, later_s=0):
    """The summaries that Jaeger finds at the example's link, filled in as its pages do."""
    (pattern,) = json.loads((ROOT / "configs/jaeger/ui.json").read_text())["linkPatterns"]
    start_us = request["startTime"] + later_s * 10**6
    times = {"trace.startTime": start_us, "trace.endTime": start_us + request["duration"]}

    def fill(match):
        name, _, offset = match[1].partition(" | add ")
        return str(times[name] + int(offset or 0)) if name in times else request["tags"][name]

    query = dict(parse_qsl(urlsplit(re.sub(r"#\{(.*?)\}", fill, pattern["url"])).query))
    return found_by(backends, **query | {"service": service})


def found_by(backends, **query):
    traces = json.loads(get(f"{backends.jaeger}/api/traces", **query))["data"]
    return [trace["traceID"] for trace in traces or ()]


def test_a_batching_servers_request_leads_to_its_own_pods_summary(backends, rig, python_path):
    service, job = f"test-{uuid.uuid4()}", uuid.uuid4().hex
    command = [*GPUTAP, "run", "--", "env", python_path, *INSTRUMENT, HERE / "batching.py"]
    for pod, more in {"one": {}, "two": {"TRACEPARENT": f"00-{job}-{job[:16]}-01"}}.items():
        variables = rig.env | more | {"OTEL_RESOURCE_ATTRIBUTES": f"k8s.pod.name={pod}"}
        subprocess.run(command, env=exporting_to(backends, service) | variables, check=True)

    def spans():
        found = backends.spans(service)
        return {(span["operationName"], span["tags"]["k8s.pod.name"]): span for span in found}

    eventually(lambda: len(spans()), 6)
    request, summary = spans()["request", "one"], spans()["GPU summary", "one"]
    assert spans()["sim_busy", "one"]["traceID"] == summary["traceID"]
    assert follow_the_link(backends, service, request) == [summary["traceID"]]
    assert follow_the_link(backends, service, request, later_s=60) == []
    of_the_job = found_by(backends, service=service, tag=f"gputap.link.trace_id:{job}")
    assert of_the_job == [spans()["GPU summary", "two"]["traceID"]]
