"""From a segment's parents to the spans that are sent."""

import gzip
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from telemetry.config import Limits
from telemetry.events import Parent
from telemetry.exporters.otlp.encode_spans import encode_trace, ids_of_child
from telemetry.exporters.traces import EveryEvent
from telemetry.exporters.traces.children import CHILDREN_PER_BATCH, fair_part, linked_traces
from telemetry.native_hook.bindings import c
from tests.export import decode
from tests.export.batches import batch, busy_device, exporting, launch
from tests.export.test_span_budget import Maker
from tests.support.segment import SECOND, Follower, HandMadeSegment
from tests.test_compatibility import FIXTURES, moved_into_this_boot

TRACE, SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def family(number, children):
    parent = Parent(bytes([number]) * 16, bytes([number]) * 8, children)
    return [launch(1000 + i, parent=parent) for i in range(children)]


def spans_of(traces):
    return [span for trace in traces for span in decode.spans(encode_trace(trace).body)]


def test_children_are_in_the_applications_trace_under_ids_that_do_not_change():
    (child,) = family(1, 1)
    later = replace(child, parent=replace(child.parent, launches=9, partial=True))
    traces = [*linked_traces(batch(events=[child])), *linked_traces(batch(events=[later]))]

    first, second = spans_of(traces)

    assert (first.trace_id, first.parent_span_id) == (b"\1" * 16, b"\1" * 8)
    assert (first.trace_id, first.span_id) == ids_of_child(traces[0], child)
    assert first.span_id == second.span_id
    said = [decode.attributes(span) for span in (first, second)]
    assert [(a["gputap.parent.launches"], a["gputap.parent.partial"]) for a in said] == [
        (1, False),
        (9, True),
    ]


def test_at_all_each_event_is_one_span():
    traces = Maker(spans="all").add(events=[launch(), *family(1, 3)])

    assert sorted((trace.roots, len(trace.events)) for trace in traces) == [(0, 3), (1, 1)]


def test_the_applications_sampler_has_the_last_word():
    maker = Maker(span_limits=Limits(sample_ratio=0))

    (trace,) = maker.add(busy_device(), events=family(1, 3), ended=True)

    assert trace.parent


def test_a_process_has_so_many_children_a_batch_and_the_rest_are_counted():
    maker = Maker()

    traces = maker.add(events=[*family(9, 2), *(e for n in range(1, 7) for e in family(n, 250))])

    assert sum(trace.spans for trace in traces) == CHILDREN_PER_BATCH
    assert Counter(trace.parent.partial for trace in traces) == {True: 6, False: 1}
    assert maker.shed["p"] == {"span_over_budget": 1502 - CHILDREN_PER_BATCH}
    assert maker.shed_roots["p"] == 0


@given(st.lists(st.integers(1, 20), min_size=1, max_size=9), st.integers(0, 100))
def test_room_is_used_up_and_shared_evenly(sizes, room):
    events = [event for n, size in enumerate(sizes, 1) for event in family(n, size)]

    kept = fair_part(list(linked_traces(batch(events=events))), room)

    assert sum(trace.spans for trace in kept) == min(room, sum(sizes))
    assert len(kept) == min(room, len(sizes))


async def test_children_keep_to_the_budget_and_leave_room_for_summaries(mock_clock):
    maker, traces = Maker(max_spans_per_s=20), []
    for second in range(1, 31):
        traces += maker.add(busy_device(second), at_s=second, events=family(1, 200))
        mock_clock.jump(1)

    assert 300 < sum(trace.spans for trace in traces) <= 20 * 40
    assert sum(trace.roots for trace in traces) == 6


async def test_the_books_count_children_as_spans_but_not_as_traces(receiver):
    async with exporting(receiver.url) as exporter:
        await exporter.send(batch(busy_device(), events=family(1, 3), ended=True))

    totals = exporter.delivery.spans
    assert (totals.produced, totals.sent, totals.traces) == (3 + 1 + 3, 7, 1)


@pytest.mark.parametrize(
    ("traceparent", "is_linked"),
    [
        (f"00-{TRACE}-{SPAN}-01", True),
        (f"01-{TRACE}-{SPAN}-03-later", True),
        (f"00-{TRACE}-{SPAN}-00", False),
        (f"00-{TRACE}-{SPAN}-01-more", False),
        (f"ff-{TRACE}-{SPAN}-01", False),
        (f"00-{TRACE.upper()}-{SPAN}-01", False),
        (f"00-{'0' * 32}-{SPAN}-01", False),
        (f"00-{TRACE}-{'0' * 16}-01", False),
        ("é", False),
    ],
)
def test_traceparent_is_a_link_and_never_a_parent(tmp_path, traceparent, is_linked):
    segment = HandMadeSegment(tmp_path, environment=f"TRACEPARENT={traceparent}\0".encode())
    segment.launch(segment.add_op(b"gemm"), 10, 20)

    root, _child = spans_of(EveryEvent().add(Follower(segment.path).batch()))

    assert not root.parent_span_id
    assert root.trace_id.hex() != TRACE
    links = [(link.trace_id.hex(), link.span_id.hex()) for link in root.links]
    assert links == [(TRACE, SPAN)] * is_linked
    assert decode.attributes(root).get("gputap.link.trace_id") == (TRACE if is_linked else None)


def launch_under(segment, op, parent, duration_ns=10, weight=1):
    segment.launch(op, SECOND, SECOND + duration_ns, weight=weight)
    segment.records[(segment.lanes[0].head >> 1) - 1].launch.parent = parent


def test_a_launch_whose_parent_is_gone_or_false_is_counted_and_has_none(tmp_path):
    segment = HandMadeSegment(tmp_path)
    segment.parents[1] = {"trace_id": [1, 0], "span_id": 1, "number": 1, "launches": 1}
    segment.parents[2] = {"trace_id": [1, 0], "span_id": 1, "number": 2 + 4}
    segment.parents[3] = {"trace_id": [0, 0], "span_id": 1, "number": 3}
    op = segment.add_op(b"gemm")
    for parent in (1, 2, 3, 2**32 - 1):
        launch_under(segment, op, parent)

    read = Follower(segment.path, "slowest").batch()

    whole = Parent(b"\1".ljust(16, b"\0"), b"\1".ljust(8, b"\0"), 1, partial=False)
    assert Counter(event.parent for event in read.events) == {whole: 1, None: 3}
    assert read.lost == {"span_buffer_full": 3}


def test_a_favoured_launch_stands_for_no_other(tmp_path):
    segment = HandMadeSegment(tmp_path)
    follower, op = Follower(segment.path), segment.add_op(b"gemm")
    launch_under(segment, op, 0, duration_ns=10, weight=100)
    follower.batch()

    launch_under(segment, op, 1 | c.GT_FAVOURED, duration_ns=5000)
    segment.ops[op].launches += 50

    assert follower.gpu().kernels["gemm"].time_ns == 150 * 10 + 5000


def test_the_parents_of_a_version_1_segment_read_whole(tmp_path):
    stored = gzip.decompress((FIXTURES / "parents-v1.seg.gz").read_bytes())
    (path := tmp_path / "old.seg").write_bytes(moved_into_this_boot(bytearray(stored)))

    events = Follower(path, "slowest").batch().events

    parents = [Parent(b"\7" * 16, bytes([number]).ljust(8, b"\0"), 2) for number in (1, 2)]
    assert Counter(event.parent for event in events) == dict.fromkeys(parents, 2)
    assert {event.dispatch_ns for event in events} == {0}
