"""Runs the senders, from the first batch to the last flush."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import trio

from telemetry.config import Settings, Target
from telemetry.device_gauges import HostGauges
from telemetry.events import Batch, Delivery
from telemetry.exporters.keeper import Forgetful, Keeper
from telemetry.exporters.otlp.endpoint import Endpoint, GaveUpError
from telemetry.exporters.otlp.health import Health
from telemetry.exporters.otlp.log_sender import LogSender
from telemetry.exporters.otlp.metric_sender import MetricSender
from telemetry.exporters.otlp.span_sender import SpanSender
from telemetry.exporters.traces import EveryEvent, Summaries
from telemetry.exporters.vitals import Vitals

# The longest that final totals wait to learn whether spans were lost.
_SPAN_WAIT_S = 0.25
# Of the shutdown timeout, the part that is left for closing connections.
_CLOSING_S = 0.05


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
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Exports `batches` until the channel closes, then flushes within the shutdown timeout.

    Never makes the sender wait for the network. Calls `on_safe` with an ended process's instance
    id once its totals need not be kept: they were accepted, are past hope, or are not wanted.
    Nothing that a backend does raises an error; `delivery` and the log tell of it.
    """
    closing, health = trio.Event(), Health(delivery)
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

    async def await_spans() -> None:
        if spans:
            with trio.move_on_after(min(_SPAN_WAIT_S, settings.shutdown_timeout_s / 4)):
                await spans.settled()

    def on_lost(instance_id: str, cause: str, count: int) -> None:
        if metrics:
            metrics.count_lost_spans(instance_id, cause, count)

    origins = []
    async with batches, trio.open_nursery() as nursery:
        if target := settings.metrics:
            metrics = MetricSender(settings, delivery, keeper or Forgetful(), on_safe, await_spans)
            nursery.start_soon(send, "metrics", target, metrics.run)
            origins.append(target.origin)
        if (target := settings.traces) and settings.exports_spans:
            maker = EveryEvent() if settings.spans == "all" else Summaries(target.interval_s)
            spans = SpanSender(maker, delivery, on_lost)
            nursery.start_soon(send, "spans", target, spans.run)
            origins.append(target.origin)
        if target := settings.logs:
            logs = LogSender(target, settings.log_limits, delivery, health)
            nursery.start_soon(send, "logs", target, logs.run)
            origins += [] if target.implied else [target.origin]
        senders = [sender for sender in (metrics, spans, logs) if sender]
        delivery.destination = " and ".join(dict.fromkeys(origins))
        task_status.started()

        async for batch in batches:
            if isinstance(batch, HostGauges):
                if metrics:
                    metrics.put_gauges(batch)
                continue
            for sender in senders:
                sender.put(batch)
            if batch.ended and not metrics:
                on_safe(batch.process.instance_id)

        nursery.cancel_scope.relative_deadline = settings.shutdown_timeout_s - _CLOSING_S
        closing.set()
        for sender in senders:
            sender.close()
