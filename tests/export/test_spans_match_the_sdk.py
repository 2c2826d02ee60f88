"""Our encoder beside the stock SDK's, given the same spans."""

from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.cpu.stock_spans import StockEncoder, decoded, plan
from telemetry.config import Limits
from telemetry.events import Launch, MemoryCall, Parent, QueueCall
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.exporters.traces import Trace
from tests.export.batches import batch, launch

TEXT = st.sampled_from(["gemm", "k" * 2048]) | st.text(st.characters(codec="utf-8"), min_size=1)
DEVICE = st.sampled_from(["", "GPU-1", "GPU-2"])
NUMBER = st.integers(0, 2) | st.integers(0, 2**63 - 1)
VALUE = TEXT | NUMBER | st.booleans() | st.floats(allow_nan=False)
PARENT = st.builds(Parent, st.just(b"t" * 16), st.just(b"s" * 8), NUMBER, st.booleans())


@st.composite
def events(draw):
    dispatch, begin, end, complete = sorted(draw(st.tuples(*[st.integers(1, 2**63 - 1)] * 4)))
    common = {"device_id": DEVICE, "begin_ns": st.just(begin), "end_ns": st.just(end)}
    launches = st.builds(
        Launch,
        name=TEXT,
        dispatch_ns=st.sampled_from([dispatch, 0]),
        complete_ns=st.sampled_from([complete, 0]),
        upper_bound=st.booleans(),
        **common | dict.fromkeys(("queue", "weight", "size", "block_size"), NUMBER),
    )
    properties = st.sampled_from([(), ("kernarg",), ("handle", "read_only")])
    memory_calls = st.builds(MemoryCall, bytes=NUMBER, properties=properties, **common)
    return draw(launches | memory_calls | st.builds(QueueCall, queue=NUMBER, **common))


# Each differs from the first in one field, which a cache must not overlook.
NEAR_TWINS = [
    launch(**change)
    for change in (
        *({}, {"kind": "graph"}, {"name": "relu"}, {"device_id": "GPU-2"}, {"queue": 4}),
        *({"weight": 2}, {"size": 9}, {"block_size": 1}, {"upper_bound": True}),
        *({"weight": 0}, {"size": 0}),
    )
] + [launch(1, dispatch_ns=0), launch(2, complete_ns=0)]
NEAR_TWINS += [MemoryCall("map", "GPU-1", 5, 6, "device", size, (), None) for size in (0, 1, 2)]


@given(
    st.lists(events(), min_size=1, max_size=8, unique_by=lambda e: (e.begin_ns, e.end_ns)),
    st.dictionaries(TEXT, VALUE, max_size=4),
    st.dictionaries(TEXT, TEXT | NUMBER, max_size=4),
    st.sampled_from([frozenset(), frozenset({"gemm"})]),
    st.none() | st.integers(0, 9),
    st.none() | PARENT,
)
@example(NEAR_TWINS, {"a": 1}, {}, frozenset(), None, None)
@example(NEAR_TWINS, {"a": True}, {}, frozenset({"gemm"}), None, None)
def test_a_trace_decodes_to_the_same_message(
    children, attributes, resource, collectives, length, job
):
    process = replace(batch().process, resource=resource, started_under=job)
    limits = Limits(attribute_length=length)
    trace = Trace(process, (1, 2), "root", attributes, None, children, collectives, limits)
    theirs = StockEncoder(resource, length).encode(*plan(trace))
    assert decoded(encode_trace(trace).body) == decoded(theirs)


@given(st.lists(PARENT, min_size=2, max_size=2))
def test_children_of_the_applications_span_decode_to_the_same_message(parents):
    process, children = batch().process, [each for each in NEAR_TWINS if type(each) is Launch]
    for parent in parents:
        trace = Trace(process, (0, 0), "", {}, None, children, parent=parent)
        theirs = StockEncoder(process.resource).encode(*plan(trace))
        assert decoded(encode_trace(trace).body) == decoded(theirs)
