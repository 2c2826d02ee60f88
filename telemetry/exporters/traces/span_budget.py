"""Which traces are exported: the sampler has its say, and then the budget."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

import trio
from msgspec.structs import replace

from telemetry.config import Settings
from telemetry.events import BATCH_SLACK_S, Batch, Event, MemoryCall
from telemetry.exporters.traces import EveryEvent, Trace, TraceMaker, children
from telemetry.exporters.traces.fair_shares import FairShares
from telemetry.exporters.traces.summaries import Summaries

# Is given the instance id, the cause, the number of spans, and how many of those are roots.
OnShed = Callable[[str, str, int, int], None]

# The bytes of a trace id by which other samplers choose, so that theirs and ours agree.
_RANDOM_BYTES = 7


def trace_maker(settings: Settings, interval_s: float, on_shed: OnShed) -> TraceMaker:
    """Each span that it makes is either in a trace that it yields, or told to `on_shed`."""
    # Batches come each second, so a round of the budget lasts a whole number of those.
    if settings.spans == "all":
        return _Budgeted(EveryEvent(), settings, 1, on_shed)
    round_s = max(round(interval_s + BATCH_SLACK_S), 1)
    return _Budgeted(Summaries(interval_s), settings, round_s, on_shed)


class _Budgeted:
    def __init__(
        self, maker: TraceMaker, settings: Settings, round_s: float, on_shed: OnShed
    ) -> None:
        rate = settings.max_spans_per_s
        self._maker = maker
        self._every_event = settings.spans == "all"
        self._limits = settings.span_limits
        self._shares = FairShares(rate, round_s) if rate else None
        self._on_shed = on_shed

    def add(self, batch: Batch) -> Iterator[Trace]:
        linked = list(children.linked_traces(batch))
        # A summary shows the slowest work whoever asked for it, but `all` shows each event once.
        rest = children.without_children(batch) if linked and self._every_event else batch
        yield from self._sift(self._maker.add(rest))
        if linked:
            yield from self._sift_linked(batch.process.instance_id, linked)

    def flush(self) -> Iterator[Trace]:
        return self._sift(self._maker.flush())

    def state(self, instance_id: str) -> bytes:
        return self._maker.state(instance_id)

    def restore(self, batch: Batch, state: bytes) -> None:
        self._maker.restore(batch, state)

    def _sift(self, made: Iterable[Trace]) -> Iterator[Trace]:
        for instance_id, own in groupby(made, lambda trace: trace.process.instance_id):
            traces = list(own)
            if (ratio := self._limits.sample_ratio) is not None:
                sampled = [trace for trace in traces if _is_sampled(trace, ratio)]
                self._report(instance_id, "span_sampled_out", traces, sampled)
                traces = sampled
            if self._shares and traces:
                tenant, now_s = traces[0].process.tenant, trio.current_time()
                allowed = self._shares.allowance(instance_id, _spans(traces), now_s, tenant)
                kept = _most_telling(traces, allowed)
                self._shares.spend(instance_id, _spans(kept), tenant)
                self._report(instance_id, "span_over_budget", traces, kept)
                traces = kept
            for trace in traces:
                yield replace(trace, limits=self._limits)

    def _sift_linked(self, instance_id: str, traces: list[Trace]) -> Iterator[Trace]:
        """The application's sampler has had its say. They have a share apart from the process's own
        traces, which come less often and would find nothing left.
        """
        who, room = f"{instance_id} linked", _spans(traces)
        if not self._every_event:
            room = min(room, children.CHILDREN_PER_BATCH)
        if self._shares:
            tenant = traces[0].process.tenant
            room = self._shares.allowance(who, room, trio.current_time(), tenant)
            self._shares.spend(who, room, tenant)
        kept = children.fair_part(traces, room)
        self._report(instance_id, "span_over_budget", traces, kept)
        for trace in kept:
            yield replace(trace, limits=self._limits)

    def _report(self, instance_id: str, cause: str, made: list[Trace], kept: list[Trace]) -> None:
        if shed := _spans(made) - _spans(kept):
            self._on_shed(instance_id, cause, shed, _roots(made) - _roots(kept))


def _spans(traces: list[Trace]) -> int:
    return sum(trace.spans for trace in traces)


def _roots(traces: list[Trace]) -> int:
    return sum(trace.roots for trace in traces)


def _is_sampled(trace: Trace, ratio: float) -> bool:
    trace_id, _ = trace.ids
    return int.from_bytes(trace_id[-_RANDOM_BYTES:]) >= (1 - ratio) * (1 << 8 * _RANDOM_BYTES)


def _most_telling(traces: list[Trace], room: int) -> list[Trace]:
    """Those with failures or the slowest work come first, and the last loses its quickest."""
    if _spans(traces) <= room:
        return traces
    kept = []
    for trace in sorted(traces, key=lambda t: max(map(_interest, t.events), default=0))[::-1]:
        if trace.spans > room:
            # A root alone is worth sending only if it has something to say.
            if room >= (1 if trace.attributes else 2):
                events = sorted(trace.events, key=_interest, reverse=True)
                kept.append(replace(trace, events=events[: room - 1]))
            break
        kept.append(trace)
        room -= trace.spans
    return kept


def _interest(event: Event) -> float:
    if isinstance(event, MemoryCall) and event.error:
        return float("inf")
    return event.end_ns - event.begin_ns
