import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from telemetry.events import Launch, MemoryCall, QueueCall, Work
from telemetry.exporters.otlp import wire
from telemetry.exporters.otlp.encode_spans import encode_trace, ids_of_child
from telemetry.exporters.traces import EVENTS_PER_TRACE, EveryEvent
from telemetry.exporters.traces.summaries import Summaries
from telemetry.names import short_name
from tests.export import decode
from tests.export.batches import GPU, SECOND, START_NS, batch, busy_device, device, launch

FAILED = MemoryCall("alloc", GPU, START_NS, START_NS + 5, "device", 2**40, (), "out_of_memory")


def traces(maker, *batches):
    made = [trace for each in batches for trace in maker.add(each)]
    return [decode.spans(encode_trace(trace).body) for trace in made]


def span_of(event, **fields):
    ((_, span),) = traces(EveryEvent(), batch(events=[event], **fields))
    return span


def test_a_kernels_span_has_its_short_name_four_times_and_shape():
    name = "void at::native::gemm<float, 4>(float*, int)"
    kernel = launch(name=name, weight=16)
    span = span_of(kernel)
    assert span.name == short_name(name) != name
    assert (span.start_time_unix_nano, span.end_time_unix_nano) == (kernel.begin_ns, kernel.end_ns)
    assert [(event.name, event.time_unix_nano) for event in span.events] == [
        ("dispatch", kernel.dispatch_ns),
        ("complete", kernel.complete_ns),
    ]
    assert decode.attributes(span) == {
        "gputap.kernel.name": name,
        "hw.id": GPU,
        "gputap.queue.id": 3,
        "gputap.sample.weight": 16,
        "gputap.kernel.blocks": 8,
        "gputap.kernel.block_size": 256,
    }


def test_spans_are_marked_as_sampled():
    (trace,) = traces(EveryEvent(), batch(events=[launch(), FAILED]))
    assert [span.flags & 0xFF for span in trace] == [1, 1, 1]


def test_what_is_unknown_is_left_out():
    span = span_of(launch(kind="copy", name="host_to_host", device_id="", queue=0, dispatch_ns=0))
    assert span.name == "copy host_to_host"
    assert [event.name for event in span.events] == ["complete"]
    assert decode.attributes(span) == {
        "gputap.copy.direction": "host_to_host",
        "gputap.copy.size": 8,
        "gputap.sample.weight": 1,
    }


def test_a_failed_allocation_is_an_error():
    span = span_of(FAILED)
    assert (span.name, span.status.code) == ("alloc device", Status.STATUS_CODE_ERROR)
    assert decode.attributes(span)["error.type"] == "out_of_memory"
    assert decode.attributes(span)["gputap.memory.size"] == 2**40
    assert span_of(replace(FAILED, error=None)).status.code == Status.STATUS_CODE_UNSET


@pytest.mark.parametrize(
    ("event", "name", "sizes"),
    [
        (launch(kind="fill", name="fill"), "fill", {"gputap.fill.size": 8}),
        (launch(kind="fill", name="fill", size=0), "fill", {}),
        (replace(FAILED, action="map", bytes=9), "map device", {"gputap.memory.size": 9}),
        (replace(FAILED, action="access", bytes=0), "access device", {}),
        (replace(FAILED, bytes=0), "alloc device", {"gputap.memory.size": 0}),
    ],
)
def test_a_size_is_given_only_if_it_is_known(event, name, sizes):
    span = span_of(event)
    assert span.name == name
    assert {key: n for key, n in decode.attributes(span).items() if "size" in key} == sizes


def test_ids_depend_on_the_process_and_the_event_alone():
    alone = span_of(launch())
    ((_, _, among_others),) = traces(EveryEvent(), batch(events=[launch(5), launch()], at_s=9))
    assert alone == span_of(launch())
    assert alone.span_id == among_others.span_id
    assert alone.trace_id != among_others.trace_id
    elsewhere = span_of(launch(), name="another")
    assert alone.span_id != elsewhere.span_id
    assert alone.trace_id != elsewhere.trace_id


def test_a_childs_ids_are_known_without_encoding_its_trace():
    events = [launch(5), FAILED, launch(dispatch_ns=0), launch(name="relu")]
    (trace,) = EveryEvent().add(batch(events=events))
    _, *children = decode.spans(encode_trace(trace).body)
    assert [ids_of_child(trace, e) for e in events] == [(s.trace_id, s.span_id) for s in children]


NUMBER = st.integers(-1, 3) | st.integers(0, 2**65)
KIND = st.sampled_from(["kernel", "graph", "copy", "fill"])
EVENT = (
    st.builds(Launch, KIND, st.text(max_size=200), st.just(GPU), *[NUMBER] * 8)
    | st.builds(MemoryCall, begin_ns=NUMBER, end_ns=NUMBER, bytes=NUMBER)
    | st.builds(QueueCall, begin_ns=NUMBER, end_ns=NUMBER, queue=NUMBER)
)


@settings(derandomize=True, deadline=None)
@given(st.lists(EVENT, min_size=1, max_size=6))
def test_any_events_make_a_valid_trace_whose_root_encloses_them(events):
    (trace,) = EveryEvent().add(batch(events=events * 2))
    body = encode_trace(trace).body
    request = ExportTraceServiceRequest.FromString(body)
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size
    assert decode.attributes(request.resource_spans[0].resource) == trace.process.resource
    root, *children = decode.spans(body)
    assert len({span.span_id for span in (root, *children)} - {bytes(8)}) == 1 + 2 * len(events)
    assert (len(root.trace_id), len(root.span_id), root.parent_span_id) == (16, 8, b"")
    for span in children:
        assert (span.trace_id, span.parent_span_id) == (root.trace_id, root.span_id)
        assert root.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
        assert span.end_time_unix_nano <= root.end_time_unix_nano


def test_every_event_is_exported_in_traces_that_fit_a_request():
    events = [launch(number, name="k" * 2048) for number in range(1000)]
    parts = [encode_trace(trace) for trace in EveryEvent().add(batch(events=events))]
    decoded = [decode.spans(part.body) for part in parts]
    assert sum(len(spans) - 1 for spans in decoded) == 1000
    assert max(map(len, decoded)) == EVENTS_PER_TRACE + 1
    assert len({spans[0].trace_id for spans in decoded}) == len(decoded)
    assert max(len(part.body) for part in parts) < wire.MAX_REQUEST_BYTES


def test_a_summary_tells_what_happened_in_its_own_interval():
    batches = [
        batch(replace(busy_device(n), busy_estimated=True), at_s=n, lost={"ring_full": n})
        for n in range(1, 11)
    ]
    _, (root,) = traces(Summaries(5), *batches)
    assert root.start_time_unix_nano == START_NS + 5 * SECOND
    assert root.end_time_unix_nano == START_NS + 10 * SECOND
    assert decode.attributes(root) == {
        "gputap.shared.time": 1.25,
        "gputap.kernel.launches": 70,
        "gputap.graph.launches": 10,
        "gputap.copy.operations": 15,
        "gputap.copy.io": 5 * 4096,
        "gputap.fill.operations": 10,
        "gputap.fill.io": 5 * 64,
        "gputap.events.lost": 5,
        "gputap.busy.time": 2.5,
        "gputap.busy.estimated": True,
        "gputap.hook.state": "tracing",
        "hw.id": GPU,
    }


def test_a_summarys_children_are_the_slowest_of_each_kind_and_the_failures():
    first = [launch(ns) for ns in range(100, 120)] + [launch(ns, "copy") for ns in range(1, 6)]
    second = [
        launch(900),
        launch(1),
        launch(2, name="relu"),
        launch(7, "graph"),
        launch(8, "fill"),
        *[replace(FAILED, action="map")] * 3,
        FAILED,
        replace(FAILED, error=None),
    ]
    ((_, *children),) = traces(Summaries(5), batch(events=first), batch(events=second, ended=True))
    durations = {}
    for span in children:
        duration = span.end_time_unix_nano - span.start_time_unix_nano
        durations.setdefault(span.name.split()[0], []).append(duration)
    assert durations == {
        "gemm": [900, *range(119, 111, -1)],
        "relu": [2],
        "copy": [5, 4, 3],
        "graph": [7],
        "fill": [8],
        "alloc": [5],
        "map": [5, 5],
    }


def test_a_lying_segments_totals_leave_no_state_and_raise_nothing():
    maker, lying = Summaries(5), batch(at_s=5, lost={"ring_full": 2**64 - 1, "invalid": 1})

    assert traces(maker, lying)
    assert maker.state(lying.process.instance_id) == b""


def test_an_idle_interval_makes_no_trace():
    batches = [batch(busy_device(), at_s=n) for n in (5, 10, 15)] + [batch(busy_device(2), at_s=20)]
    starts = [root.start_time_unix_nano for (root,) in traces(Summaries(5), *batches)]
    assert starts == [START_NS, START_NS + 15 * SECOND]


def test_summaries_go_on_after_the_clock_is_stepped_back():
    batches = [
        batch(busy_device(n), at_s=5 * n, time_ns=START_NS + clock_s * SECOND)
        for n, clock_s in enumerate((5, -3600, -3595), 1)
    ]
    roots = [root for (root,) in traces(Summaries(5), *batches)]
    assert [(r.end_time_unix_nano - r.start_time_unix_nano) / SECOND for r in roots] == [5, 5, 5]


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_no_summary_spans_a_step_of_the_clock(step_s):
    later_ns = START_NS + step_s * SECOND
    after = launch(begin_ns=later_ns + 3 * SECOND, end_ns=later_ns + 4 * SECOND)
    batches = [
        batch(busy_device(2), at_s=2, events=[launch()]),
        batch(busy_device(7), at_s=7, time_ns=later_ns + 7 * SECOND),
    ]
    batches[1].events.append(replace(after, dispatch_ns=0, complete_ns=0))
    roots = [root for root, _ in traces(Summaries(5), *batches)]
    assert [(root.start_time_unix_nano, root.end_time_unix_nano) for root in roots] == [
        (START_NS, START_NS + 2 * SECOND),
        (later_ns + 2 * SECOND, later_ns + 7 * SECOND),
    ]


def test_a_summary_ends_with_its_process_however_late_that_is_noticed():
    ((root,),) = traces(Summaries(5), batch(busy_device(), at_s=900, lifetime_ns=7, ended=True))
    assert root.end_time_unix_nano == START_NS + 7


def test_a_summary_of_a_hook_that_misses_kernels_claims_no_idleness():
    gpu = device(copies={"host_to_device": Work(1, 8)})
    ((root,),) = traces(Summaries(5), batch(gpu, state="no_kernels", ended=True))
    assert decode.attributes(root) == {
        "gputap.copy.operations": 1,
        "gputap.copy.io": 8,
        "gputap.hook.state": "no_kernels",
        "hw.id": GPU,
    }
