"""Makes traces of batches, and sends them as soon as it can."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import trio

from telemetry.config import Settings
from telemetry.errors import SettingsError
from telemetry.events import Batch
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.keeper import Keeper
from telemetry.exporters.otlp.backlog.backlog import Backlog
from telemetry.exporters.otlp.backlog.journal import Journal
from telemetry.exporters.otlp.backlog.ledger import Ledger, OnLost
from telemetry.exporters.otlp.backlog.spool import Spool, spans_by_process
from telemetry.exporters.otlp.backlog.spool_folder import SpoolFolder
from telemetry.exporters.otlp.endpoint import Endpoint, GaveUpError
from telemetry.exporters.otlp.halving import halve
from telemetry.exporters.otlp.wire import LINGER_S, Part
from telemetry.exporters.traces import Trace
from telemetry.exporters.traces.span_budget import trace_maker

# Shares of the shutdown timeout. What is left after them is for telling the backend of the losses.
_DONE_BY = 0.85
_SENT_BY_WITH_SPOOL = 0.5

_log = logging.getLogger("gputap")


class SpanSender:
    """`on_exported` is given those traces from memory that the backend took whole.

    Raises SettingsError if the spool cannot be used; but with no `state_dir`, as in `gputap run`,
    where the workload comes first, it goes on without.
    """

    def __init__(
        self,
        settings: Settings,
        delivery: Delivery,
        keeper: Keeper,
        state_dir: Path | None,
        on_lost: OnLost,
        on_exported: Callable[[Trace], None],
    ) -> None:
        folder = _spool_folder(settings.spool_dir, required=bool(state_dir))
        self._ledger = ledger = Ledger(
            Journal(state_dir), keeper, delivery, on_lost, every_event=settings.spans == "all"
        )
        self._spool = Spool(folder, settings.spool_mib * 2**20, ledger) if folder else None
        self._backlog = Backlog(ledger, self._spool, settings.span_limits, delivery)
        interval_s = settings.traces.interval_s if settings.traces else 0
        self._maker = trace_maker(settings, interval_s, ledger.shed)
        self._keeper = keeper
        self._on_exported = on_exported
        self._shutdown_s = settings.shutdown_timeout_s
        self._sending, self._running = trio.CancelScope(), trio.CancelScope()
        self._closed = False

    def put(self, batch: Batch) -> None:
        instance_id = batch.process.instance_id
        is_new = not self._ledger.has_met(instance_id)
        account = self._ledger.enter(batch)
        if not account.ended:  # Or an earlier collector had this batch too.
            account.ended = batch.ended
            if is_new and account.maker_state:
                self._maker.restore(batch, account.maker_state)
            self._enqueue(self._maker.add(batch))
        if is_new and account.lost:
            self._ledger.save()  # To tell of them before its first export, or they would go down.

    def release(self, instance_id: str) -> None:
        """Call it before an ended process's segment is let go."""
        self._ledger.retire(instance_id)

    def close(self) -> None:
        """Ends the open traces; `run` returns once all are sent, or stored, or counted as lost."""
        self._closed = True
        self._enqueue(self._maker.flush())
        self._backlog.wake()
        now, sent_by = trio.current_time(), _SENT_BY_WITH_SPOOL if self._spool else _DONE_BY
        self._sending.deadline = now + self._shutdown_s * sent_by
        self._running.deadline = now + self._shutdown_s * _DONE_BY

    async def settle(self, patience_s: float) -> None:
        """Gives what is waiting a chance to be sent, and then tells of all losses so far."""
        with trio.move_on_after(patience_s):
            while not self._backlog.is_empty:
                await self._backlog.changed()
        self._ledger.save_changes()

    async def run(self, endpoint: Endpoint) -> None:
        try:
            with self._running:
                async with trio.open_nursery() as saving:
                    saving.start_soon(self._ledger.keep_saving)
                    await self._send_and_stow(endpoint)
                    saving.cancel_scope.cancel()
        finally:
            self._backlog.write_off()
            self._ledger.close()
            if self._spool:
                self._spool.close()

    def _enqueue(self, made: Iterable[Trace]) -> None:
        traces = list(made)
        for trace in traces:
            self._ledger.produce(trace.process.instance_id, trace.spans, traces=trace.roots)
        for instance_id in {trace.process.instance_id for trace in traces}:
            self._keeper.save(instance_id)  # So that no summary is ahead of the checkpoint.
            self._ledger.keep_maker_state(instance_id, self._maker.state(instance_id))
        if traces:
            self._backlog.add(traces)

    async def _send_and_stow(self, endpoint: Endpoint) -> None:
        async with trio.open_nursery() as tending:
            tending.start_soon(self._backlog.tend_spool)
            with self._sending, suppress(GaveUpError):
                while not (self._closed and self._backlog.is_empty):
                    await self._send_next(endpoint)
            self._backlog.stow()

    async def _send_next(self, endpoint: Endpoint) -> None:
        if not (request := await self._backlog.next_request()):
            await self._backlog.changed()
            if not self._closed:
                await trio.sleep(LINGER_S)
            return
        try:
            answers = await self._deliver(endpoint, request.parts)
        except trio.Cancelled:
            if self._closed:
                endpoint.report_cut_short()
            raise
        # All at once, since a request that was cut short is sent again whole.
        for parts, rejected in answers:
            self._ledger.answer(spans_by_process(parts), rejected)
        lost = sum(rejected for _, rejected in answers)
        self._backlog.settle(request, refused=0 < lost == sum(p.items for p in request.parts))
        if not lost:
            for trace in request.traces:
                self._on_exported(trace)

    async def _deliver(self, endpoint: Endpoint, parts: list[Part]) -> list[tuple[list[Part], int]]:
        answers: list[tuple[list[Part], int]] = []
        if sum(part.items for part in parts) > self._backlog.request_spans:
            for half in await trio.to_thread.run_sync(halve, "spans", parts):
                answers += await self._deliver(endpoint, half)
        elif parts:
            await endpoint.deliver(parts, lambda *answer: answers.append(answer))
        return answers


def _spool_folder(spool_dir: str | None, *, required: bool) -> SpoolFolder | None:
    try:
        return SpoolFolder(spool_dir) if spool_dir else None
    except SettingsError as error:
        if required:
            raise
        _log.warning("spans wait only in memory: %s", error)
        return None
