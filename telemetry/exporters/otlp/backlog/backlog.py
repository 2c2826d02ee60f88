"""The spans that have had no answer yet: in memory, in the spool, and on their way."""

import math
from collections.abc import Iterable
from itertools import compress

import trio
from msgspec import Struct

from telemetry import faults
from telemetry.config import Limits
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.otlp.backlog.fair_queue import FairQueue
from telemetry.exporters.otlp.backlog.ledger import QUEUE_FULL, UNSENT, Ledger
from telemetry.exporters.otlp.backlog.spool import Request, Spool, spans_by_process
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.exporters.otlp.endpoint import Backoff
from telemetry.exporters.otlp.wire import MAX_REQUEST_ITEMS, Part
from telemetry.exporters.traces import EVENTS_PER_TRACE, Trace

# More than the largest batch, so that a backend that keeps up loses none.
MAX_MEMORY_BYTES = 40 * 2**20
# Spans that have waited this long in memory go to the spool.
LINGER_S = 1.0

# What they take as Python objects, as measured. Names are shared.
_TRACE_BYTES, _EVENT_BYTES = 1200, 300


class _Waiting(Struct, frozen=True, gc=False):
    trace: Trace
    since: float


class Backlog:
    """Traces wait unencoded, so that taking a batch is cheap and a dropped one costs nothing."""

    def __init__(
        self, ledger: Ledger, spool: Spool | None, limits: Limits, delivery: Delivery
    ) -> None:
        self.request_spans = min(limits.batch_size or MAX_REQUEST_ITEMS, MAX_REQUEST_ITEMS)
        self._ledger, self._spool, self._delivery = ledger, spool, delivery
        max_spans = max(limits.queue_size or MAX_MEMORY_BYTES, 1 + EVENTS_PER_TRACE)
        self._memory: FairQueue[_Waiting] = FairQueue(MAX_MEMORY_BYTES, max_spans)
        left_over = ledger.read_request()
        self._sending = Request(left_over) if left_over else None
        self._from_spool: Request | None = None  # Read, and next to be sent.
        self._wants_from_spool = self._stowing = False
        self._backoff = Backoff()
        self._sleepers = trio.lowlevel.ParkingLot()
        # Until the spool has been looked at: what the last collector left waiting.
        self._inherited: tuple[dict[str, int], dict[str, int]] | None = (
            ledger.books.waiting.copy(),
            spans_by_process(left_over),
        )
        if not spool:
            self._take_over({})

    @property
    def is_empty(self) -> bool:
        return not (self._ledger.books.waiting or self._inherited)

    def add(self, traces: Iterable[Trace]) -> None:
        now = trio.current_time()
        for trace in traces:
            size = _TRACE_BYTES + _EVENT_BYTES * len(trace.events)
            process, waiting = trace.process, _Waiting(trace, now)
            self._memory.add(waiting, process.instance_id, size, trace.spans, process.tenant)
        for dropped in self._memory.shed():
            self._ledger.lose(dropped.trace.process.instance_id, QUEUE_FULL, dropped.trace.spans)
        self.wake()

    def wake(self) -> None:
        self._delivery.queue_bytes = self._memory.size
        self._delivery.spool_bytes = self._spool.size if self._spool else 0
        self._sleepers.unpark_all()

    async def changed(self) -> None:
        await self._sleepers.park()

    async def next_request(self) -> Request | None:
        """Never waits for the disk. Gives the same request again until it is settled."""
        if self._sending:
            return self._sending
        self._sending, self._from_spool = self._from_spool, None
        if self._spool and self._spool.has_files and not self._wants_from_spool:
            self._wants_from_spool = True
            self.wake()
        if not self._sending and self._memory:
            traces, parts = await self._take_from_memory()
            self._sending = Request(parts, traces=traces)
        if self._sending:
            # It may arrive unanswered, so it must not be where it can be dropped and called lost.
            if self._ledger.note_request(self._sending.parts) and self._spool:
                self._spool.disown(self._sending)
            self._ledger.save()
        return self._sending

    def settle(self, request: Request, *, refused: bool = False) -> None:
        """Once the ledger has the answers to it."""
        if not refused:
            self._backoff = Backoff()
        if self._spool:
            self._spool.settle(request)
            # Or a token that is stale for a minute would cost the whole spool.
            pause_s = self._backoff.next_s() if refused else 0
            self._spool.lends_from = trio.current_time() + pause_s
        self._sending = None
        self._ledger.forget_request()
        self.wake()

    def stow(self) -> None:
        """No more will be sent: `tend_spool` is to store all that it can, and return."""
        self._stowing = True
        self.wake()

    async def tend_spool(self) -> None:
        if not (spool := self._spool):
            return
        await spool.open()
        self._take_over(spool.spans())
        spool.make_room()
        while not self._stowing:
            self.wake()
            await self._tend_or_wait(spool)
        if self._sending and not self._sending.files:
            is_copy = self._ledger.books.has_request
            if await spool.store(self._sending.parts, as_copy=is_copy) and not is_copy:
                self.settle(self._sending)
        while self._memory and await self._spill(spool):
            pass
        await spool.sweep()

    def write_off(self) -> None:
        """At the very end, counts as lost whatever the next collector would not find."""
        found = spans_by_process(self._ledger.read_request())
        if self._inherited:
            expected, on_their_way = self._inherited
            found.update(expected)
            found.subtract(on_their_way)
        elif self._spool:
            found += self._spool.spans()
        self._ledger.reconcile(self._ledger.books.waiting.copy(), found)
        self.wake()

    def _take_over(self, spooled: dict[str, int]) -> None:
        if self._inherited:
            (expected, found), self._inherited = self._inherited, None
            for instance_id, spans in spooled.items():
                found[instance_id] = found.get(instance_id, 0) + spans
            self._ledger.reconcile(expected, found)

    async def _tend_or_wait(self, spool: Spool) -> None:
        now = trio.current_time()
        must_spill_at = self._memory.oldest().since + LINGER_S if self._memory else math.inf
        spill_at = max(now if self._memory.fullness > 0.5 else must_spill_at, spool.stores_from)
        can_lend = self._wants_from_spool and spool.has_files and not self._from_spool
        lend_at = spool.lends_from if can_lend else math.inf
        if lend_at <= now:
            self._from_spool = await spool.lend(self.request_spans)
            self._wants_from_spool = not self._from_spool
        elif spill_at <= now:
            await self._spill(spool)
        elif spool.needs_sweeping:
            await spool.sweep()
        else:
            with trio.move_on_at(min(spill_at, lend_at)):
                await self.changed()

    async def _spill(self, spool: Spool) -> bool:
        traces, parts = await self._take_from_memory()
        if stored := not parts or await spool.store(parts):
            self._ledger.save()
        else:
            self.add(traces)
        return stored

    async def _take_from_memory(self) -> tuple[list[Trace], list[Part]]:
        traces = [self._memory.pop().trace]
        room = self.request_spans - traces[0].spans
        while self._memory and self._memory.oldest().trace.spans <= room:
            traces.append(self._memory.pop().trace)
            room -= traces[-1].spans
        self.wake()
        with trio.CancelScope(shield=True):  # A moment's work, and they are nowhere else by now.
            parts = await trio.to_thread.run_sync(lambda: [*map(_encoded, traces)])
        for trace, part in zip(traces, parts, strict=True):
            if not part:
                self._ledger.lose(trace.process.instance_id, UNSENT, trace.spans)
        return [*compress(traces, parts)], [*filter(None, parts)]


def _encoded(trace: Trace) -> Part | None:
    with faults.guard("encoding spans", trace.process):
        return encode_trace(trace)
    return None
