"""Runs the senders, from the first batch to the last flush."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import trio

from telemetry import faults
from telemetry.config import Settings, Target
from telemetry.device_gauges import HostGauges
from telemetry.events import Batch
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.keeper import Forgetful, Keeper
from telemetry.exporters.otlp.endpoint import Endpoint, GaveUpError
from telemetry.exporters.otlp.health import Health
from telemetry.exporters.otlp.log_sender import LogSender
from telemetry.exporters.otlp.metric_sender import MetricSender
from telemetry.exporters.otlp.span_sender import SpanSender
from telemetry.exporters.traces import Trace
from telemetry.exporters.vitals import Vitals

# The longest that final totals wait to learn whether spans were lost.
_SPAN_WAIT_S = 0.25
# Of the shutdown timeout, the part that is left for closing connections.
_CLOSING_S = 0.05
_LEAST_VITALS_INTERVAL_S = 1.0


async def export_otlp(
    batches: trio.MemoryReceiveChannel[Batch | HostGauges],
    settings: Settings,
    delivery: Delivery,
    on_safe: Callable[[str], None],
    *,
    keeper: Keeper | None = None,
    state_dir: Path | None = None,
    vitals: Callable[[], Vitals] | None = None,
    on_spans_lost: Callable[[str, Mapping[str, int]], None] | None = None,
    on_exported: Callable[[Trace], None] | None = None,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Exports `batches` until the channel closes, then flushes within the shutdown timeout.

    Never makes the sender wait for the network. Calls `on_safe` with an ended process's instance
    id once its totals need not be kept: they were accepted, are past hope, or are not wanted.
    `on_spans_lost` is given all of a process's lost spans by cause, whenever they change.
    Nothing that a backend does raises an error; `delivery` and the log tell of it. Raises
    SettingsError, before it has started, if the spool cannot be used.
    """
    keeper = keeper or Forgetful()
    closing, spans_done, health = trio.Event(), trio.Event(), Health(delivery)
    metrics: MetricSender | None = None
    spans: SpanSender | None = None
    logs: LogSender | None = None

    async def send(signal: str, target: Target, run: Callable[[Endpoint], Awaitable[None]]) -> None:
        async with Endpoint(signal, target, health, closing) as endpoint:
            try:
                await run(endpoint)
            except GaveUpError:
                pass
            except trio.Cancelled:
                if closing.is_set():
                    endpoint.report_cut_short()
                raise

    async def send_metrics(endpoint: Endpoint) -> None:
        assert metrics
        await metrics.run(endpoint)
        if vitals:
            await spans_done.wait()  # So that the last word has all their losses.
            await metrics.send_vitals(endpoint, vitals())

    async def send_spans(endpoint: Endpoint) -> None:
        assert spans
        await spans.run(endpoint)
        spans_done.set()

    async def await_spans() -> None:
        if spans:
            await spans.settle(min(_SPAN_WAIT_S, settings.shutdown_timeout_s / 4))

    def release(instance_id: str) -> None:
        if spans:
            spans.release(instance_id)
        on_safe(instance_id)

    def count_lost(instance_id: str, new: Mapping[str, int], total: Mapping[str, int]) -> None:
        if metrics:
            for cause, count in new.items():
                metrics.count_lost_spans(instance_id, cause, count)
        if on_spans_lost:
            on_spans_lost(instance_id, total)

    def note_exported(trace: Trace) -> None:
        if metrics:
            metrics.note_exported(trace)
        if on_exported:
            on_exported(trace)

    if settings.exports_spans:
        spans = SpanSender(settings, delivery, keeper, state_dir, count_lost, note_exported)
    else:
        spans_done.set()
    origins = []
    async with batches, trio.open_nursery() as nursery:
        async with trio.open_nursery() as others:
            if target := settings.metrics:
                metrics = MetricSender(settings, delivery, keeper, release, await_spans)
                others.start_soon(send, "metrics", target, send_metrics)
                if vitals:
                    nursery.start_soon(_feed_vitals, metrics, vitals, target.interval_s, closing)
                origins.append(target.origin)
            if spans and (target := settings.traces):
                others.start_soon(send, "spans", target, send_spans)
                origins.append(target.origin)
            if target := settings.logs:
                logs = LogSender(target, settings.log_limits, delivery, health)
                nursery.start_soon(send, "logs", target, logs.run)
                origins += [] if target.implied else [target.origin]
            # Metrics first, so that they know a process before they hear of its lost spans.
            senders = [sender for sender in (metrics, spans, logs) if sender]
            delivery.destination = " and ".join(dict.fromkeys(origins))
            task_status.started()

            async for batch in batches:
                if isinstance(batch, HostGauges):
                    if metrics:
                        metrics.put_gauges(batch)
                    continue
                for sender in senders:
                    faults.give("exporting over OTLP", sender.put, batch)
                if batch.ended and not metrics:
                    release(batch.process.instance_id)

            nursery.cancel_scope.relative_deadline = settings.shutdown_timeout_s - _CLOSING_S
            closing.set()
            for sender in senders:
                sender.close()
        # Not sooner: where every signal is slow, logs would be given up without a word.
        if logs:
            logs.hurry()


async def _feed_vitals(
    metrics: MetricSender, vitals: Callable[[], Vitals], interval_s: float, closing: trio.Event
) -> None:
    while not closing.is_set():
        metrics.put_vitals(vitals())
        with trio.move_on_after(max(interval_s, _LEAST_VITALS_INTERVAL_S)):
            await closing.wait()
