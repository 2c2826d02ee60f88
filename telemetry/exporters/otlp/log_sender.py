"""Holds a bounded number of log records, and sends them a batch at a time."""

import math
import time

import trio

from telemetry.config import Limits, Target
from telemetry.events import Batch
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.notices import Notice, ProcessNotices
from telemetry.exporters.otlp.backlog.fair_queue import FairQueue
from telemetry.exporters.otlp.encode_logs import encode_notice
from telemetry.exporters.otlp.endpoint import Endpoint
from telemetry.exporters.otlp.health import Health
from telemetry.exporters.otlp.wire import Part

QUEUE_RECORDS = 2048
BATCH_RECORDS = 512
# These two are for a backend on trial: how long it is left alone after a refusal, and how long it
# may hold up the exit once the other signals are done.
REST_S = 600
TRIAL_GRACE_S = 1.0


class LogSender:
    """Many backends take no logs. So one whose endpoint is only implied is on trial until it takes
    a record: its failures are not told, and what it does not get is not counted as lost.
    """

    def __init__(self, target: Target, limits: Limits, delivery: Delivery, health: Health) -> None:
        self._interval_s = target.interval_s
        self._limits = limits
        self._queue_size = limits.queue_size or QUEUE_RECORDS
        self._batch_size = min(limits.batch_size or BATCH_RECORDS, self._queue_size)
        self._delivery = delivery
        self._health = health
        self._notices = ProcessNotices()
        self._waiting: FairQueue[Part] = FairQueue(max_bytes=1, max_count=self._queue_size)
        self._in_flight = 0
        self._resting_until = -math.inf
        self._closed = False
        self._running = trio.CancelScope()
        self._sleeper = trio.lowlevel.ParkingLot()
        if target.implied:
            health.on_trial.add("logs")

    def put(self, batch: Batch) -> None:
        for notice in self._notices.add(batch):
            self.tell(notice)

    def tell(self, notice: Notice) -> None:
        if trio.current_time() < self._resting_until:
            return
        record = encode_notice(notice, time.time_ns(), self._limits)
        self._waiting.add(record, process="", size=0, tenant=notice.process.tenant)
        self._lose(len(self._waiting.shed()))
        self._sleeper.unpark_all()

    def close(self) -> None:
        """`run` returns once all records are sent."""
        self._closed = True
        self._sleeper.unpark_all()

    def hurry(self) -> None:
        """Nothing else holds up the exit."""
        if self._is_on_trial():
            self._running.deadline = trio.current_time() + TRIAL_GRACE_S

    async def run(self, endpoint: Endpoint) -> None:
        """However it ends, records that it did not get to are counted as lost."""
        try:
            with self._running:
                while request := await self._next_request():
                    self._in_flight = len(request)
                    await endpoint.deliver(request, self._settle)
        finally:
            self._lose(self._in_flight + len(self._waiting))

    async def _next_request(self) -> list[Part]:
        while not (self._waiting or self._closed):
            await self._sleeper.park()
        with trio.move_on_after(self._interval_s):
            while len(self._waiting) < self._batch_size and not self._closed:
                await self._sleeper.park()
        return [self._waiting.pop() for _ in range(min(len(self._waiting), self._batch_size))]

    def _settle(self, request: list[Part], rejected: int) -> None:
        self._in_flight -= len(request)
        self._delivery.logs_sent += len(request) - rejected
        self._lose(rejected)
        if self._is_on_trial():
            while self._waiting:
                self._waiting.pop()
            self._resting_until = trio.current_time() + REST_S
        else:
            self._running.deadline = math.inf

    def _lose(self, records: int) -> None:
        if not self._is_on_trial():
            self._delivery.logs_lost += records

    def _is_on_trial(self) -> bool:
        return "logs" in self._health.on_trial
