"""Counts each span as waiting, sent or lost, in a way that a kill at any moment cannot upset.

Three rules make it so. No span leaves memory, for the backend or the spool, before the saved books
call it waiting. A span that is on its way stays in the journal until its answer is saved.
And no count is shown before it is saved. So whatever the books call waiting, and the next collector
cannot find, was never sent.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

import trio

from telemetry.events import Batch
from telemetry.exporters.delivery import Delivery, SpanTotals
from telemetry.exporters.keeper import Keeper
from telemetry.exporters.otlp.backlog.journal import Account, Books, Journal
from telemetry.exporters.otlp.wire import Part

QUEUE_FULL = "span_queue_full"
REJECTED = "span_rejected"
UNSENT = "span_unsent"
UNREADABLE = "span_unreadable"

# Twice the processes that a collector follows. Accounts beyond it are of segments long gone.
MAX_ACCOUNTS = 8192
# So that the batches of one beat are saved together.
_SAVE_DELAY_S = 0.05
_CHECKPOINT_PART = "spans.1"

# Is given the instance id, and that process's lost spans by cause: the new ones, and all.
OnLost = Callable[[str, Mapping[str, int], Mapping[str, int]], None]


class Ledger:
    def __init__(
        self,
        journal: Journal,
        keeper: Keeper,
        delivery: Delivery,
        on_lost: OnLost,
        *,
        every_event: bool,
    ) -> None:
        self._journal, self._keeper, self._delivery = journal, keeper, delivery
        self._on_lost = on_lost
        self.books = journal.read_books() or Books(since_ns=time.time_ns())
        self._follows_every_event, self.books.every_event = self.books.every_event, every_event
        self._told: dict[str, Counter[str]] = {}  # Of each process that this collector has met.
        self.tenants: dict[str, str] = {}  # Of the latest that it has met, ended or not.
        self._to_tell: set[str] = set()
        self._changed = trio.Event()
        self.save()

    def has_met(self, instance_id: str) -> bool:
        return instance_id in self._told

    def enter(self, batch: Batch) -> Account:
        """Counts the spans of any batches that an earlier collector took and never entered.

        The batch's own spans must be given to `produce` before the next save.
        """
        instance_id, accounts = batch.process.instance_id, self.books.accounts
        known = accounts.pop(instance_id, None)  # It goes to the end, as the last heard from.
        known = known or self._keeper.restored(instance_id, _CHECKPOINT_PART, Account)
        account = accounts[instance_id] = known or Account()
        self.tenants.pop(instance_id, None)
        self.tenants[instance_id] = batch.process.tenant
        if len(self.tenants) > MAX_ACCOUNTS:
            del self.tenants[next(iter(self.tenants))]
        missed = batch.events_before - account.events_seen
        account.events_seen = batch.events_before + len(batch.events)
        if not self.has_met(instance_id):
            self._told[instance_id] = Counter()
            if missed > 0 and self._follows_every_event:
                self.produce(instance_id, missed)
                self.lose(instance_id, UNSENT, missed)
            if account.lost:
                self._to_tell.add(instance_id)
        for longest_silent in list(islice(accounts, max(len(accounts) - MAX_ACCOUNTS, 0))):
            self._close_account(longest_silent)
        return account

    def keep_maker_state(self, instance_id: str, state: bytes) -> None:
        if account := self.books.accounts.get(instance_id):
            account.maker_state = state

    def retire(self, instance_id: str) -> None:
        """Moves an account to its process's checkpoint, which lasts as long as the segment."""
        self.save_changes()
        if account := self.books.accounts.get(instance_id):
            self._keeper.keep(instance_id, _CHECKPOINT_PART, account)
            self._keeper.save(instance_id)
            self._close_account(instance_id)

    def produce(self, instance_id: str, spans: int, traces: int = 0) -> None:
        self.books.produced += spans
        self.books.traces += traces
        self._add_waiting(instance_id, spans)

    def shed(self, instance_id: str, cause: str, spans: int, traces: int) -> None:
        """Spans that the user's settings leave out, which is no failure to deliver."""
        self.produce(instance_id, spans, traces)
        self._add_waiting(instance_id, -spans)
        self._count_lost(instance_id, cause, spans)

    def lose(self, instance_id: str, cause: str, spans: int) -> None:
        self._add_waiting(instance_id, -spans)
        self._count_lost(instance_id, cause, spans)
        self._delivery.spans_lost += spans

    def answer(self, spans: Mapping[str, int], rejected: int) -> None:
        """The backend took a request with these processes' spans, but for `rejected` of them."""
        accepted = sum(spans.values()) - rejected
        for instance_id, count in spans.items():
            self._add_waiting(instance_id, -count)
            if not accepted or len(spans) == 1:
                self._count_lost(instance_id, REJECTED, min(count, rejected))
        if accepted and len(spans) > 1:
            self._count_lost("", REJECTED, rejected)  # A partial success does not say whose.
        self.books.sent += accepted
        self._delivery.spans_sent += accepted
        self._delivery.spans_lost += rejected

    def reconcile(self, expected: Mapping[str, int], found: Mapping[str, int]) -> None:
        """What is missing is lost. What is over is in the spool from before these books began."""
        for instance_id in expected.keys() | found.keys():
            missing = expected.get(instance_id, 0) - found.get(instance_id, 0)
            if missing > 0:
                self.lose(instance_id, UNSENT, missing)
            elif missing:
                self.produce(instance_id, -missing)

    def note_request(self, parts: list[Part]) -> bool:
        """Returns whether the journal has it. It counts from the next save."""
        self.books.has_request = self._journal.write_request(parts)
        return self.books.has_request

    def read_request(self) -> list[Part]:
        return self._journal.read_request() if self.books.has_request else []

    def forget_request(self) -> None:
        self.books.has_request = False
        self.save()
        self._journal.remove_request()

    def void(self, files: Iterable[str]) -> None:
        self.books.void_files.update(files)
        self._changed.set()

    def unvoid(self, files: Iterable[str]) -> None:
        self.books.void_files.difference_update(files)
        self._changed.set()

    def save_changes(self) -> None:
        if self._changed.is_set():
            self.save()

    def save(self) -> None:
        books = self.books
        self._journal.write_books(books)
        if self._changed.is_set():
            self._changed = trio.Event()
        self._delivery.spans = SpanTotals(
            books.since_ns, books.produced, books.traces, books.sent, books.lost.copy()
        )
        for instance_id in self._to_tell:
            if self.has_met(instance_id):
                told, lost = self._told[instance_id], Counter(books.accounts[instance_id].lost)
                self._told[instance_id] = lost
                self._on_lost(instance_id, lost - told, lost)
        self._to_tell.clear()

    async def keep_saving(self) -> None:
        while True:
            await self._changed.wait()
            await trio.sleep(_SAVE_DELAY_S)
            self.save_changes()

    def close(self) -> None:
        self.save()
        if not (self.books.produced or self.books.accounts):
            self._journal.remove_books()

    def _close_account(self, instance_id: str) -> None:
        del self.books.accounts[instance_id]
        self._told.pop(instance_id, None)
        self._changed.set()

    def _add_waiting(self, instance_id: str, spans: int) -> None:
        if left := self.books.waiting.pop(instance_id, 0) + spans:
            self.books.waiting[instance_id] = left
        self._changed.set()

    def _count_lost(self, instance_id: str, cause: str, spans: int) -> None:
        if not spans:
            return
        self.books.lost[cause] = self.books.lost.get(cause, 0) + spans
        if account := self.books.accounts.get(instance_id):
            account.lost[cause] = account.lost.get(cause, 0) + spans
            self._to_tell.add(instance_id)
