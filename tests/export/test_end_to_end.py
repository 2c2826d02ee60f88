"""Real programs, through the gputap command and the Collector, into VictoriaMetrics and Jaeger."""

import os
import subprocess
import uuid
from collections import Counter
from contextlib import closing, contextmanager

import pytest
import trio

from telemetry.collector.directory import segment_paths
from telemetry.exporters.metrics.points import KERNEL_SLOTS
from telemetry.exporters.traces.summaries import FAILED_ALLOCATIONS
from telemetry.native_hook.bindings import c
from tests.export.receiver import Reply
from tests.rocm_sim import rig
from tests.support.segment import HandMadeSegment
from tests.support.tracing import GPUTAP
from tests.testbed.backends import eventually


class Job:
    """Commands that share a segment directory, and a service name that no other test has."""

    def __init__(self, backends, directory):
        self.backends, self.directory, self.service = backends, directory, f"test-{uuid.uuid4()}"
        self.environment = os.environ | {
            "GPUTAP_DIR": str(directory),
            "OTEL_SERVICE_NAME": self.service,
            "OTEL_EXPORTER_OTLP_ENDPOINT": backends.otlp,
        }

    def gputap(self, *arguments, **variables):
        environment = self.environment | variables
        done = subprocess.run(
            [*GPUTAP, *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    @contextmanager
    def collecting(self, endpoint):
        environment = self.environment | {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}
        with subprocess.Popen([*GPUTAP, "collect"], env=environment) as collector:
            try:
                yield
            finally:
                collector.terminate()

    def expect(self, metric, expected, by=None):
        query = f'sum({metric}{{service_name="{self.service}"}})'
        if by:
            eventually(lambda: self.backends.promql(f"{query} by ({by})", by), expected)
        else:
            eventually(lambda: self.backends.promql(query), [expected])

    def spans(self, having):
        return [span for span in self.backends.spans(self.service) if having in span["tags"]]

    def sum_of_tag(self, tag):
        return sum(int(span["tags"][tag]) for span in self.spans(tag))


@pytest.fixture
def job(backends, tmp_path):
    (tmp_path / "segments").mkdir()
    return Job(backends, tmp_path / "segments")


def synth(kernels, names=3):
    return ["synth", "--kernels", str(kernels), "--names", str(names)]


def test_a_runs_kernels_reach_both_stores_within_the_budgets(job):
    job.gputap("run", "--", *GPUTAP, *synth(20_000, names=200))
    job.expect("gputap_kernel_launches_total", 20_000)
    job.expect("gputap_kernel_timed_total", 20_000)
    job.expect("gputap_kernel_duration_seconds_count", 20_000)
    own = f'{{service_name="{job.service}"}}'
    (names,) = job.backends.promql(f"count(gputap_kernel_launches_total{own})")
    (series,) = job.backends.promql(f"count({own})")
    assert KERNEL_SLOTS < names <= 2 * KERNEL_SLOTS + 1
    assert series < 200
    eventually(lambda: job.sum_of_tag("gputap.kernel.launches"), 20_000)
    summaries = len(job.spans("gputap.hook.state"))
    eventually(lambda: 10 <= len(job.spans("gputap.kernel.name")) <= 10 * summaries)


async def test_a_dead_processs_segment_stays_until_its_totals_are_delivered(job, receiver):
    def refused():
        return sum(request.signal == "metrics" for request in receiver.requests) >= 2

    receiver.default["metrics"] = Reply(503)
    await trio.to_thread.run_sync(job.gputap, *synth(500))
    job.environment["GPUTAP_SHUTDOWN_TIMEOUT_S"] = "0.2"
    with job.collecting(receiver.url):
        await trio.to_thread.run_sync(eventually, refused)
    assert len(segment_paths(job.directory)) == 1

    with job.collecting(job.backends.otlp):
        eventually(lambda: segment_paths(job.directory), [])
    job.expect("gputap_kernel_launches_total", 500)


def test_fills_counters_and_a_hung_kernel_come_back_from_a_segment(job):
    job.environment["OTEL_METRIC_EXPORT_INTERVAL"] = "1000"
    named = f"OTEL_SERVICE_NAME={job.service}\0".encode()
    with closing(HandMadeSegment(job.directory, environment=named)) as segment:
        segment.launch(segment.add_op(b"", c.GT_OP_FILL, bytes=4096), 0, 2 * 10**6)
        segment.add_counter(segment.add_op(b"gemm", launches=9), b"SQ_WAVES", 3, 600)
        segment.stall([segment.add_op(b"spin", launches=1)])
        hung = (
            "gputap_kernel_unfinished_age_seconds"
            f'{{service_name="{job.service}",gputap_kernel_certain="true"}}'
        )
        with job.collecting(job.backends.otlp):
            job.expect("gputap_fill_operations_total", 1)
            job.expect("gputap_fill_io_bytes_total", 4096)
            job.expect("gputap_fill_time_seconds_total", 0.002)
            job.expect("gputap_kernel_counter_total", {"SQ_WAVES": 600}, by="gputap_counter_name")
            job.expect("gputap_kernel_counter_samples_total", {"gemm": 3}, by="gputap_kernel_name")
            eventually(
                lambda: [*job.backends.promql(f"{hung} > 10", "gputap_kernel_name")], ["spin"]
            )
            segment.queues[1].oldest_ns = 0
            eventually(lambda: job.backends.promql(hung), [0])
    eventually(lambda: job.sum_of_tag("gputap.fill.io"), 4096)
    eventually(lambda: [span["duration"] for span in job.spans("gputap.sample.weight")], [2000])


def run_on_simulator(job, *scenario, **variables):
    rig.require()
    log = job.directory.with_name("simulator.jsonl")
    command = rig.command("hip-client", *scenario)
    job.gputap("run", "--level", "full", "--", *command, SIMKFD_LOG=str(log), **variables)
    return rig.read_log(log)


@pytest.mark.parametrize("scenario", ["kernels", "graph 10 30"])
def test_a_hip_programs_kernels_come_back_as_the_simulator_ran_them(job, scenario):
    log = run_on_simulator(job, *scenario.split(), GPUTAP_SPANS="all")
    ran = [entry for entry in log.events("dispatch") if "__amd_rocclr" not in entry["kernel"]]
    counts = Counter(entry["kernel"] for entry in ran)
    assert len(counts) == 2
    job.expect("gputap_kernel_launches_total", counts, by="gputap_kernel_name")
    job.expect("gputap_kernel_launches_total", {rig.GPU_UUIDS[0]: len(ran)}, by="hw_id")
    time_s = sum(entry["end_ns"] - entry["start_ns"] for entry in ran) / 1e9
    job.expect("gputap_kernel_time_seconds_total", pytest.approx(time_s, rel=0.02))

    def kernel_spans():
        return sorted(job.spans("gputap.kernel.name"), key=lambda span: span["startTime"])

    eventually(lambda: [s["operationName"] for s in kernel_spans()], [e["kernel"] for e in ran])
    assert [span["duration"] for span in kernel_spans()] == pytest.approx(
        [(entry["end_ns"] - entry["start_ns"]) / 1000 for entry in ran], rel=0.02, abs=2
    )


def test_a_hip_programs_copies_come_back_as_the_simulator_moved_them(job):
    size = 3 * 2**20 + 4096
    log = run_on_simulator(job, "uploads", size, 7)
    uploads = log.events("copy", to="gpu0", bytes=size)
    assert len(uploads) == 7
    moved = sum(entry["bytes"] for entry in uploads)
    job.expect("gputap_copy_io_bytes_total", {"host_to_device": moved}, by="gputap_copy_direction")
    job.expect("gputap_copy_operations_total", len(uploads))
    eventually(lambda: job.sum_of_tag("gputap.copy.io"), moved)


def test_running_out_of_memory_shows_in_both_stores(job):
    run_on_simulator(job, "oom", SIMKFD_VRAM_MIB="512")
    query = f'gputap_memory_allocations_total{{service_name="{job.service}",error_type!=""}}'
    eventually(lambda: list(job.backends.promql(query, "error_type")), ["out_of_memory"])
    (failures,) = job.backends.promql(query)
    eventually(
        lambda: [(s["operationName"], s["tags"]["error"]) for s in job.spans("error.type")],
        [("alloc device", True)] * min(int(failures), FAILED_ALLOCATIONS),
    )
