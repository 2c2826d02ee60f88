import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE

from telemetry.events import Counter, Histogram, Memory, Work
from telemetry.exporters.metrics.points import GRAPH_SLOTS, KERNEL_SLOTS, ProcessPoints
from telemetry.exporters.otlp import wire
from telemetry.exporters.otlp.encode_metrics import Origin, encode_points
from tests.export import decode
from tests.export.batches import GPU, SECOND, START_NS, batch, busy_device, device, timed


def encode(totals):
    return list(encode_points(Origin.of(totals), ProcessPoints().update(totals)))


def values(totals):
    """By the metric's name, less its prefix, and then the values of the point's attributes."""
    (part,) = encode(totals)
    return {
        (metric.name.removeprefix("gputap."), *decode.attributes(point).values()): (
            point.count if metric.HasField("histogram") else point.as_int or point.as_double
        )
        for metric in decode.metrics(part.body)
        for point in decode.points(metric)
    }


def measurements(totals):
    return {key: value for key, value in values(totals).items() if key[0] != "hook.status"}


def test_each_total_becomes_a_point_in_its_unit():
    host = device(id="", memory={"pinned": Memory(8, 9, 1, 0, {})})
    assert measurements(batch(busy_device(), host, at_s=2, lost={"ring_full": 6})) == {
        ("shared.time", GPU): 0.25,
        ("shared.set_aside", GPU): 1,
        ("shared.uncertain_time", GPU): 0.1,
        ("kernel.launches", GPU, "gemm"): 10,
        ("kernel.launches", GPU, "relu"): 4,
        ("kernel.time", GPU, "gemm"): 0.5,
        ("kernel.time", GPU, "relu"): 1e-9,
        ("kernel.timed", GPU): 14,
        ("kernel.duration", GPU): 10,
        ("kernel.counter", GPU, "gemm", "WAVES"): 14,
        ("kernel.counter.samples", GPU, "gemm", "WAVES"): 2,
        ("kernel.unfinished_age", GPU, "gemm", True): 1,
        ("graph.launches", GPU, "g1"): 2,
        ("graph.time", GPU, "g1"): 1e-6,
        ("busy.time", GPU): 0.5,
        ("traced.time", GPU): 2,
        ("sync.time", GPU): 0.25,
        ("copy.operations", GPU, "host_to_device"): 3,
        ("copy.io", GPU, "host_to_device"): 4096,
        ("copy.time", GPU, "host_to_device"): 3e-6,
        ("fill.operations", GPU): 2,
        ("fill.io", GPU): 64,
        ("fill.time", GPU): 5e-7,
        ("memory.usage", GPU, "device"): 100,
        ("memory.peak", GPU, "device"): 300,
        ("memory.allocations", GPU): 5,
        ("memory.allocations", GPU, "out_of_memory"): 1,
        ("memory.usage", "pinned"): 8,
        ("memory.peak", "pinned"): 9,
        ("memory.allocations",): 1,
        ("queue.active", GPU): 2,
        ("queue.delay", GPU): 10,
        ("queue.oldest_age", GPU): 1,
        ("events.lost", "ring_full"): 6,
    }


def test_points_are_cumulative_from_the_start_of_the_process_that_is_their_resource():
    totals = batch(busy_device(), at_s=2)
    (part,) = encode(totals)
    (group,) = ExportMetricsServiceRequest.FromString(part.body).resource_metrics
    assert decode.attributes(group.resource) == totals.process.resource
    metrics = {metric.name: metric for metric in decode.metrics(part.body)}
    launches, usage = metrics["gputap.kernel.launches"].sum, metrics["gputap.memory.usage"].sum
    assert (launches.is_monotonic, usage.is_monotonic) == (True, False)
    assert launches.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
    (point,) = metrics["gputap.kernel.duration"].histogram.data_points
    assert (point.start_time_unix_nano, point.time_unix_nano) == (START_NS, START_NS + 2 * SECOND)
    assert (point.explicit_bounds, point.bucket_counts, point.sum) == (
        [1e-6, 1e-3],
        [0, 10, 0],
        0.005,
    )


def test_what_was_not_timed_has_no_time():
    gpu = device(kernels={"k": Work(5)}, copies={"device_to_host": Work(1, 8)}, busy_ns=None)
    names = {key[0] for key in values(batch(gpu, state="untimed"))}
    assert {"kernel.launches", "copy.io"} <= names
    assert not names & {"kernel.time", "kernel.duration", "copy.time", "busy.time", "sync.time"}
    assert "queue.oldest_age" not in names


def test_fills_and_counters_have_no_point_for_what_is_not_known():
    def names(**fields):
        return {key[0] for key in values(batch(device(kernels={"k": Work(5)}, **fields)))}

    assert not [name for name in names() if "fill" in name or "counter" in name]
    assert names(fills=Work(2, 8)) - names() == {"fill.operations", "fill.io"}
    assert names(fills=Work(2), bytes_inexact=True) - names() == {"fill.operations"}


def test_counters_follow_their_kernels_slots():
    work = {f"n{number}": timed(1, number) for number in range(100)}
    found = values(batch(device(kernels=work, counters={n: {"C": Counter(1, 3)} for n in work})))
    kernels = {key[2]: value for key, value in found.items() if key[0] == "kernel.launches"}
    totals = {key[2]: value for key, value in found.items() if key[0] == "kernel.counter"}
    assert totals == {name: 3 * launches for name, launches in kernels.items()}


def test_an_idle_process_has_an_explicit_zero():
    assert values(batch(device()))["busy.time", GPU] == 0


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"state": "no_kernels"}, "no_kernels"),
        ({"state": "aside"}, "aside"),
        ({"level": "off", "traced_ns": 0}, "off"),
    ],
)
def test_a_process_that_is_not_traced_does_not_look_idle(fields, state):
    totals = batch(device(), **fields)
    assert measurements(totals) == {}
    assert [key for key, value in values(totals).items() if value] == [("hook.status", state)]


def test_a_hook_that_misses_kernels_still_reports_copies_but_no_busy_share():
    names = {key[0] for key in values(batch(busy_device(), state="no_kernels"))}
    assert {"copy.io", "memory.usage"} <= names
    assert not names & {"busy.time", "traced.time"}


def test_memory_held_is_unknown_while_tracing_is_off():
    names = {key[0] for key in values(batch(busy_device(), level="off"))}
    assert {"busy.time", "traced.time", "memory.peak"} <= names
    assert not names & {"memory.usage", "queue.active", "queue.oldest_age"}


def test_an_ended_process_holds_nothing():
    final = values(batch(busy_device(), ended=True))
    assert final["memory.usage", GPU, "device"] == final["queue.active", GPU] == 0
    assert final["queue.oldest_age", GPU] == 0
    assert final["memory.peak", GPU, "device"] == 300


def test_numbers_beyond_int64_are_clamped():
    huge = 2**70
    gpu = device(kernels={"k": timed(huge, huge)}, queue_delay=Histogram((1,), (huge, huge), 1.0))
    found = values(batch(gpu, time_ns=huge, started_ns=-1))
    assert found["kernel.launches", GPU, "k"] == wire.INT64_MAX
    assert found["queue.delay", GPU] <= wire.INT64_MAX


def test_names_beyond_the_budget_share_a_series():
    work = {f"n{number}": timed(1, number) for number in range(5000)}
    found = values(batch(device(kernels=work, graphs=work)))
    for metric, slots in (("kernel.launches", KERNEL_SLOTS), ("graph.launches", GRAPH_SLOTS)):
        series = {key[2]: value for key, value in found.items() if key[0] == metric}
        assert (len(series), sum(series.values()), series["n4999"]) == (slots + 1, 5000, 1)


def test_a_process_with_many_gpus_and_long_names_is_split_between_requests():
    kernels = {f"{number:>2048}": timed(1, 1) for number in range(KERNEL_SLOTS)}
    totals = batch(*(device(id=f"GPU-{number}", kernels=kernels) for number in range(64)))
    requests = [b"".join(part.body for part in parts) for parts in wire.pack(encode(totals))]
    sizes = [sum(len(decode.points(m)) for m in decode.metrics(body)) for body in requests]
    assert max(map(len, requests)) <= 3 * 2**20
    assert max(sizes) <= 2000
    assert sum(sizes) == len(ProcessPoints().update(totals))
