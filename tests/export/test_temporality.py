"""Cumulative and delta totals, through refusals, lost answers and restarts."""

from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from opentelemetry.proto.metrics.v1 import metrics_pb2

from telemetry.config import Settings
from telemetry.device_gauges import GpuGauges, HostGauges
from telemetry.events import OTHER, Exponential, Histogram, Work
from telemetry.exporters.metrics.point_board import PointBoard
from telemetry.exporters.metrics.points import KERNEL_SLOTS
from telemetry.exporters.otlp.process_metrics import ProcessMetrics
from tests.export import decode
from tests.export.batches import (
    GPU,
    SECOND,
    START_NS,
    batch,
    busy_device,
    device,
    exporting,
    timed,
    until,
)
from tests.export.books import Books, MemoryKeeper
from tests.export.receiver import HANG_UP, Reply, partial

LAUNCHES = "gputap.kernel.launches"
DELTA = {
    "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "delta",
    "OTEL_METRIC_EXPORT_INTERVAL": "0",
    "GPUTAP_SPANS": "off",
}
FIXTURE = Path(__file__).parents[1] / "fixtures/otlp-metrics-1.msgpack"


class Exporter:
    """One process's part of a collector, which can be killed at each step of an export."""

    def __init__(self, keeper=None, **options):
        self.keeper, self.settings = keeper or MemoryKeeper(), Settings(**options)
        self.process = None

    def kill(self):
        self.keeper, self.process = self.keeper.after_a_kill(), None

    def export(self, totals, fate="taken"):
        """Returns the requests that the backend took."""
        if self.process:
            self.process.put(totals)
        else:
            board = PointBoard(self.settings.profile, self.settings.max_series)
            self.process = ProcessMetrics(totals, board, self.keeper, self.settings)
        if fate == "packed":
            self.process.pack()
        bodies = [part.body for part in self.process.begin()]
        if fate.startswith("killed"):
            self.kill()
            return bodies if fate == "killed before the answer" else []
        refused = fate == "refused" and not self.process.repeated
        self.process.answered(len(bodies), whole=not refused, nothing=refused)
        self.process.end()
        if fate == "taken, then killed":
            self.kill()
        return [] if refused else bodies


FATES = ["taken", "packed", "refused", "taken, then killed", "killed", "killed before the answer"]
STEP = st.tuples(
    st.dictionaries(st.sampled_from("abcdef"), st.integers(1, 10**4)),
    st.sampled_from(FATES),
    st.integers(-5, 60),  # What the wall clock does.
)


@pytest.mark.parametrize("temporality", ["cumulative", "delta"])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(steps=st.lists(STEP, max_size=12), histograms=st.sampled_from(["explicit", "exponential"]))
def test_the_backends_totals_end_exact_whatever_befalls_the_exports(temporality, steps, histograms):
    # Room for two names, so that slots change hands.
    exporter = Exporter(temporality=temporality, histograms=histograms, max_series=22)
    books, kernels, at_s = Books(), {"a": timed(1, 1)}, 100
    for launched, fate, step_s in [*steps, ({}, "taken", 1), ({}, "taken", 1)]:
        for name, count in launched.items():
            kernels[name] = kernels.get(name, Work()) + timed(count, count * 7)
        total, at_s = sum(kernels.values(), Work()), at_s + step_s
        fine = Exponential(3, 0, {-216: total.launches}, total.time_ns)
        durations = Histogram((1000, 10**6), (total.launches, 0, 0), total.time_ns, fine)
        gpu = device(kernels=kernels.copy(), kernel_duration=durations)
        for body in exporter.export(batch(gpu, at_s=at_s, traced_ns=SECOND), fate):
            books.take(body)
    assert books.total(LAUNCHES) == books.total("gputap.kernel.duration") == total.launches
    assert books.total("gputap.kernel.time") == pytest.approx(total.time_ns / 1e9)
    assert len(kernels) < 4 or books.values[LAUNCHES, GPU, OTHER]


def crowded(times, **fields):
    kernels = {f"k{n}": timed(times, times * n) for n in range(KERNEL_SLOTS + 2)}
    return batch(replace(busy_device(times), kernels=kernels), at_s=times, **fields)


def starts_and_values(body, name):
    (metric,) = (metric for metric in decode.metrics(body) if metric.name == name)
    points = decode.points(metric)
    return {p.start_time_unix_nano for p in points}, sum(p.as_int or p.as_double for p in points)


def test_without_its_checkpoint_a_series_begins_anew_only_if_it_must():
    anew_ns, exporter = START_NS + 4 * SECOND, Exporter()
    exporter.export(crowded(5, anew_ns=anew_ns))
    exporter.kill()
    (body,) = exporter.export(crowded(6, anew_ns=anew_ns, lost={"ring_full": 1}))
    assert starts_and_values(body, "gputap.events.lost") == ({START_NS}, 1)
    assert starts_and_values(body, LAUNCHES) == ({anew_ns}, KERNEL_SLOTS + 2)
    assert starts_and_values(body, "gputap.busy.time") == ({anew_ns}, 3)
    assert starts_and_values(body, "gputap.graph.launches") == ({START_NS}, 12)
    assert starts_and_values(body, "gputap.copy.operations") == ({START_NS}, 18)


@pytest.mark.parametrize("cause", ["lost checkpoint", "was cumulative"])
def test_deltas_leave_out_a_past_that_the_backend_may_have(cause):
    earlier = Exporter()
    if cause == "was cumulative":
        earlier.export(crowded(4))
    anew_ns = START_NS + 4 * SECOND if cause == "lost checkpoint" else 0
    exporter = Exporter(earlier.keeper, temporality="delta")
    books = Books(body for n in (5, 6) for body in exporter.export(crowded(n, anew_ns=anew_ns)))
    assert (books.total(LAUNCHES), books.total("gputap.copy.operations")) == (KERNEL_SLOTS + 2, 3)


def test_a_delta_that_the_fleet_profile_held_back_covers_all_the_time_that_it_counts():
    earlier = Exporter(temporality="delta", profile="fleet")
    earlier.export(crowded(4))
    (body,) = Exporter(earlier.keeper, temporality="delta").export(crowded(5))
    assert starts_and_values(body, "gputap.copy.operations") == ({START_NS}, 15)
    assert starts_and_values(body, LAUNCHES) == ({START_NS + 4 * SECOND}, KERNEL_SLOTS + 2)


def test_the_first_format_of_the_state_is_still_carried_on():
    """It is of a delta exporter that sent `crowded(1)`, and was killed in sending `crowded(2)`."""
    parts = msgspec.msgpack.decode(FIXTURE.read_bytes())
    keeper = MemoryKeeper({("p", part): state for part, state in parts.items()})
    exporter = Exporter(keeper, temporality="delta")
    books = Books(body for _ in range(2) for body in exporter.export(crowded(4)))
    assert books.total(LAUNCHES) == 3 * (KERNEL_SLOTS + 2)
    assert books.values[LAUNCHES, GPU, OTHER] == 3 * 2


async def export_each(receiver, *items):
    async with exporting(receiver.url, **DELTA) as exporter:
        delivery = exporter.delivery
        for item in items:
            answered = delivery.points_sent + delivery.points_rejected
            await exporter.send(item)
            await until(lambda n=answered: delivery.points_sent + delivery.points_rejected > n)


async def test_only_counters_and_histograms_become_deltas(receiver):
    await export_each(receiver, batch(busy_device(1)), batch(busy_device(3), at_s=2))
    metrics = {metric.name: metric for metric in decode.metrics(receiver.accepted("metrics")[1])}
    usage, durations = metrics["gputap.memory.usage"].sum, metrics["gputap.kernel.duration"]
    assert usage.aggregation_temporality == metrics_pb2.AGGREGATION_TEMPORALITY_CUMULATIVE
    assert [(p.start_time_unix_nano, p.as_int) for p in usage.data_points] == [(START_NS, 100)]
    assert metrics["gputap.memory.peak"].gauge.data_points[0].as_int == 300
    assert durations.histogram.aggregation_temporality == metrics_pb2.AGGREGATION_TEMPORALITY_DELTA
    (point,) = durations.histogram.data_points
    assert (point.bucket_counts, point.sum) == ([0, 20, 0], 0.01)
    assert point.start_time_unix_nano == START_NS + SECOND


async def test_a_retried_delta_is_identical_and_a_refused_one_is_in_the_next(receiver):
    receiver.script = [HANG_UP, Reply(), Reply(500)]
    await export_each(receiver, *(batch(busy_device(n), at_s=n) for n in (1, 2, 3)))
    assert receiver.requests[0].body == receiver.requests[1].body
    assert len(receiver.accepted("metrics")) == 2
    assert Books(receiver.accepted("metrics")).total(LAUNCHES) == 3 * 14


async def test_a_delta_that_was_partly_taken_is_not_sent_again(receiver):
    receiver.script = [partial(1)]
    await export_each(receiver, batch(busy_device(1)), batch(busy_device(2), at_s=2))
    assert Books(request.body for request in receiver.requests).total(LAUNCHES) == 2 * 14


async def test_a_devices_energy_follows_the_preference(receiver):
    def reading(at_s):
        gpu = GpuGauges(GPU, "NVIDIA", "", {"energy": 300.0 * at_s, "memory usage": 5})
        return HostGauges("NVIDIA", {}, START_NS, START_NS + at_s * SECOND, [gpu])

    receiver.script = [Reply(), Reply(400)]
    await export_each(receiver, *map(reading, (1, 2, 3)))
    assert Books(receiver.accepted("metrics")).total("hw.energy") == 900
    last = receiver.accepted("metrics")[-1]
    assert starts_and_values(last, "hw.energy") == ({START_NS + SECOND}, 600)
    assert starts_and_values(last, "hw.gpu.memory.usage") == ({START_NS}, 5)


async def test_a_restarted_sender_repeats_what_had_no_answer_and_then_catches_up(receiver):
    earlier = Exporter(temporality="delta")
    (unanswered,) = earlier.export(batch(busy_device(1)), "killed before the answer")
    async with exporting(receiver.url, keeper=earlier.keeper, **DELTA) as exporter:
        await exporter.send(batch(busy_device(5), at_s=5, ended=True))
    assert (receiver.requests[0].body, exporter.safe) == (unanswered, ["p"])
    assert Books([unanswered, *receiver.accepted("metrics")]).total(LAUNCHES) == 5 * 14
