from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from telemetry.config import Limits, Settings
from telemetry.events import MemoryCall
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.exporters.traces import EveryEvent
from telemetry.exporters.traces.fair_shares import FairShares, water_level
from telemetry.exporters.traces.span_budget import trace_maker
from tests.export import decode
from tests.export.batches import GPU, SECOND, START_NS, batch, busy_device, launch

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Maker:
    def __init__(self, **settings):
        self.shed, self.shed_roots = defaultdict(Counter), Counter()
        self.maker = trace_maker(Settings(**settings), 5, self._on_shed)

    def _on_shed(self, instance_id, cause, spans, roots):
        self.shed[instance_id][cause] += spans
        self.shed_roots[instance_id] += roots

    def add(self, *devices, **fields):
        return list(self.maker.add(batch(*devices, **fields)))


def spans_in(traces):
    return sum(trace.spans for trace in traces)


@given(st.lists(st.integers(0, 1000), min_size=1), st.integers(0, 5000))
def test_the_water_level_uses_the_whole_supply_or_meets_every_demand(demands, supply):
    level = water_level(demands, supply)
    given_out = sum(min(demand, level) for demand in demands)
    assert given_out == pytest.approx(min(supply, sum(demands)))


ASKS = st.tuples(st.sampled_from("abcde"), st.integers(1, 500), st.sampled_from([0, 0, 0.3, 1, 9]))


@given(st.lists(ASKS, max_size=60), st.integers(1, 200))
def test_no_pattern_of_demand_gets_more_than_the_rate_and_a_burst(asks, rate):
    shares, now_s, spent = FairShares(rate, 1), 0, 0
    for who, wanted, pause_s in asks:
        now_s += pause_s
        allowed = shares.allowance(who, wanted, now_s)
        shares.spend(who, allowed)
        spent += allowed
        assert 0 <= allowed <= wanted
        assert spent <= rate * (now_s + 2)


async def test_the_modest_get_all_and_the_greedy_split_the_rest_whoever_comes_first(mock_clock):
    maker = Maker(spans="all", max_spans_per_s=1000)
    events = {"flood": 5000, "greedy": 900, "modest": 99, "quiet": 9}
    sent, made, roots = defaultdict(list), Counter(), Counter()
    for second in range(30):
        for name, count in events.items():
            fields = {"name": name, "at_s": second, "events": [*map(launch, range(count))]}
            traces, unbudgeted = maker.add(**fields), list(EveryEvent().add(batch(**fields)))
            sent[name].append(spans_in(traces))
            made[name] += spans_in(unbudgeted)
            roots[name] += len(unbudgeted) - len(traces)
        mock_clock.jump(1)

    assert (set(sent["modest"][1:]), set(sent["quiet"][1:])) == ({100}, {10})
    assert sent["flood"][-1] == sent["greedy"][-1] == pytest.approx(445, abs=2)
    for name in events:
        assert sum(sent[name]) + maker.shed[name]["span_over_budget"] == made[name]
    assert maker.shed_roots == roots


async def test_a_newcomer_is_heard_at_once_when_the_budget_is_used_up(mock_clock):
    maker = Maker(spans="all", max_spans_per_s=100)
    for second in range(10):
        mock_clock.jump(1)
        maker.add(name="flood", at_s=second, events=[launch()] * 1000)
    assert spans_in(maker.add(name="brief", events=[launch()] * 20, ended=True)) == 21


async def test_processes_take_turns_when_there_is_less_than_a_span_for_each(mock_clock):
    maker, sent = Maker(max_spans_per_s=1), Counter()
    for interval in range(1, 201):
        for name in map(str, range(20)):
            fields = {"name": name, "at_s": 5 * interval, "events": [launch()]}
            sent[name] += spans_in(maker.add(busy_device(interval), **fields))
        mock_clock.jump(5)
    assert 45 <= min(sent.values()) <= max(sent.values()) <= 55


async def test_what_is_kept_is_the_failures_and_the_slowest():
    failed = MemoryCall("alloc", GPU, START_NS, START_NS, "device", 1, (), "out_of_memory")
    events = [*map(launch, range(600)), failed, launch(9000), launch(8000), launch(1)]
    (trace,) = Maker(spans="all", max_spans_per_s=4).add(events=events)
    assert trace.events == [failed, launch(9000), launch(8000)]


@pytest.mark.parametrize("ratio", [0, 0.25, 1])
def test_the_sampler_keeps_its_share_of_whole_traces_and_counts_the_rest(ratio):
    maker = Maker(spans="all", span_limits=Limits(sample_ratio=ratio))
    kept = [trace for n in range(2000) for trace in maker.add(at_s=n, events=[launch()] * 2)]
    assert len(kept) == pytest.approx(2000 * ratio, rel=0.15 if ratio < 1 else 0)
    assert {trace.spans for trace in kept} <= {3}
    assert maker.shed["p"] == Counter(span_sampled_out=3 * (2000 - len(kept)))


def test_attributes_are_cut_by_characters_and_those_dropped_are_counted():
    def spans_under(**limits):
        maker = Maker(span_limits=Limits(**limits))
        (trace,) = maker.add(busy_device(), events=[launch(name="größer")], ended=True)
        return decode.spans(encode_trace(trace).body)

    whole_root, whole = spans_under()
    root, child = spans_under(attribute_length=4, attribute_count=2)
    assert decode.attributes(child) == {"gputap.kernel.name": "größ", "hw.id": "GPU-"}
    assert (child.name, child.dropped_attributes_count) == ("größer", len(whole.attributes) - 2)
    assert root.dropped_attributes_count == len(whole_root.attributes) - 2
    assert not spans_under(attribute_count=0)[1].attributes


@pytest.mark.parametrize("stored", [None, "summary-baseline-v1.msgpack"])
def test_a_restored_summary_counts_from_the_end_of_the_last(stored):
    first, second = Maker(), Maker()
    first.add(busy_device(5), at_s=5)
    first.add(busy_device(6), at_s=6)
    state = (FIXTURES / stored).read_bytes() if stored else first.maker.state("p")

    second.maker.restore(batch(busy_device(10), at_s=10), state)

    (trace,) = second.add(busy_device(10), at_s=10)
    assert [trace] == first.add(busy_device(10), at_s=10)
    assert trace.interval_ns == (START_NS + 5 * SECOND, START_NS + 10 * SECOND)


@pytest.mark.parametrize("state", [b"", b"\xc1", b"\x81\xa7version\x02"])
def test_a_state_that_cannot_be_read_is_ignored(state):
    maker = Maker()
    maker.maker.restore(batch(), state)
    assert maker.add(busy_device(), at_s=5) == Maker().add(busy_device(), at_s=5)
