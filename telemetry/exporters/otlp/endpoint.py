"""Sends one signal's requests, and retries them as OTLP prescribes."""

import random
from collections.abc import Callable
from typing import Protocol

import trio

from telemetry.config import Target
from telemetry.exporters.otlp import wire
from telemetry.exporters.otlp.credentials import SetupError, certificates_stamp, secrets_of
from telemetry.exporters.otlp.halving import halve
from telemetry.exporters.otlp.health import Health
from telemetry.exporters.otlp.proxies import proxy_for
from telemetry.exporters.otlp.replies import Accepted, Outcome, Refused, Retry, describe, quote
from telemetry.exporters.otlp.wire import Part

FIRST_BACKOFF_S = 0.5
MAX_BACKOFF_S = 30.0
MAX_RETRY_AFTER_S = 600
# A backend that finds this too large means something else, and more halving would only flood it.
MIN_HALVED_BYTES = 16 * 2**10
# For how long a backend's limit on size is taken to hold.
_LIMIT_MEMORY_S = 600


class GaveUpError(Exception):
    """The exporter is closing, and waiting longer for this backend is of no use."""


class Transport(Protocol):
    def prepare(self, body: bytes) -> bytes:
        """Makes a protobuf request ready to send. It runs in a thread."""

    async def send(self, payload: bytes) -> Outcome:
        """One attempt, within the target's timeout. Raises SetupError."""

    async def disconnect(self) -> None:
        """The next attempt starts afresh, and reads the certificates again."""


class Backoff:
    def __init__(self) -> None:
        self._limit_s = FIRST_BACKOFF_S

    def next_s(self) -> float:
        limit_s, self._limit_s = self._limit_s, min(self._limit_s * 2, MAX_BACKOFF_S)
        return limit_s * random.uniform(0.5, 1)


class Endpoint(trio.abc.AsyncResource):
    """`signal` is "metrics", "spans" or "logs". One task at a time may use it."""

    def __init__(self, signal: str, target: Target, health: Health, closing: trio.Event) -> None:
        self._signal = signal
        self._target = target
        self._health = health
        self._closing = closing
        proxy = proxy_for(target)
        self._transport = transport_for(signal, target, proxy)
        self._secrets = secrets_of(target, proxy)
        self._certificates = certificates_stamp(target)
        self._limit_bytes, self._limit_until = wire.MAX_REQUEST_BYTES, 0.0

    async def deliver(
        self, parts: list[Part], on_answer: Callable[[list[Part], int], None] | None = None
    ) -> int:
        """Sends `parts` until the answer is final, and returns how many items were rejected.

        What is too large goes in several requests; `on_answer` is given the parts of each, and how
        many of their items were rejected. Raises GaveUpError, but only once `closing` is set. The
        request that is on its way then, or at a cancellation, may have arrived.
        """
        items, size = sum(part.items for part in parts), sum(len(part.body) for part in parts)
        if trio.current_time() >= self._limit_until:
            self._limit_bytes = wire.MAX_REQUEST_BYTES
        can_halve = items > 1 and size > MIN_HALVED_BYTES
        if size <= self._limit_bytes or not can_halve:
            answer = await self._insist(b"".join(part.body for part in parts))
            if not (can_halve and isinstance(answer, Refused) and answer.too_large):
                rejected = self._settle(answer, items)
                if on_answer:
                    on_answer(parts, rejected)
                return rejected
            self._health.count(self._signal, "retried")
            self._limit_bytes = size * 3 // 4  # So that both halves are tried.
            self._limit_until = trio.current_time() + _LIMIT_MEMORY_S
        halves = await trio.to_thread.run_sync(halve, self._signal, parts, abandon_on_cancel=True)
        return sum([await self.deliver(half, on_answer) for half in halves])

    def report_cut_short(self) -> None:
        if not self._health.failing(self._signal):
            self._fail("not finished in time; check the backend, or raise shutdown_timeout_s")

    async def aclose(self) -> None:
        await self._transport.disconnect()

    def _fail(self, problem: str, *, refused: bool = False) -> None:
        self._health.failed(self._signal, self._target.origin, problem, refused=refused)

    def _settle(self, answer: Accepted | Refused, items: int) -> int:
        rejected = items if isinstance(answer, Refused) else min(max(answer.rejected, 0), items)
        self._health.count(self._signal, "refused" if rejected == items else "accepted")
        if rejected:
            self._fail(f"{self._signal} refused: {describe(answer, self._secrets)}", refused=True)
        else:
            self._health.succeeded(self._signal, self._target.origin)
            if remark := quote(answer.message, self._secrets):
                self._health.remarked(self._signal, self._target.origin, remark)
        return rejected

    async def _insist(self, body: bytes) -> Accepted | Refused:
        prepare, backoff = self._transport.prepare, Backoff()
        payload = await trio.to_thread.run_sync(prepare, body, abandon_on_cancel=True)
        while isinstance(outcome := await self._attempt(payload), Retry):
            self._health.count(self._signal, "retried")
            self._fail(describe(outcome, self._secrets))
            await self._pause(outcome, backoff)
        return outcome

    async def _attempt(self, payload: bytes) -> Outcome:
        if (certificates := certificates_stamp(self._target)) != self._certificates:
            self._certificates = certificates
            await self._transport.disconnect()
        try:
            return await self._transport.send(payload)
        except SetupError as error:
            cause, remedy = error.args
            return Retry(cause, remedy, unreachable=True)  # A certificate may yet appear.

    async def _pause(self, retry: Retry, backoff: Backoff) -> None:
        after_s = min(max(retry.after_s, 0), MAX_RETRY_AFTER_S)
        not_before = trio.current_time() + after_s
        if not self._closing.is_set():
            # A fleet that is told the same delay must not come back all at once.
            with trio.move_on_after(max(backoff.next_s(), after_s * random.uniform(1, 1.2))):
                await self._closing.wait()
        elif retry.unreachable:
            raise GaveUpError
        else:
            not_before = max(not_before, trio.current_time() + Backoff().next_s())
        if not_before >= trio.current_effective_deadline():
            raise GaveUpError
        await trio.sleep_until(not_before)


def transport_for(signal: str, target: Target, proxy: str | None) -> Transport:
    # Each library takes some 10 MiB, and few collectors need both.
    if target.protocol == "grpc":
        from telemetry.exporters.otlp.grpc_transport import GrpcTransport

        return GrpcTransport(signal, target, proxy)
    from telemetry.exporters.otlp.http_transport import HttpTransport

    return HttpTransport(signal, target, proxy)
