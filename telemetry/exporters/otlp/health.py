"""Tells the user when exports start to fail, come to be refused, and recover."""

import logging
import math
from typing import Literal

import trio

from telemetry.exporters.delivery import Delivery

# After a recovery, or a backend that fails every other request would fill the log.
QUIET_S = 60.0

_log = logging.getLogger("gputap")


class Health:
    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery
        self._errors: dict[str, str] = {}
        # By signal, and whether as a refusal. What stops several is announced for only the first.
        self._announced: dict[str, bool] = {}
        self._recovered_at: dict[str, float] = {}
        self._remarked: set[str] = set()
        # Signals that the backend may never have been meant to take. Nothing is told of one until
        # a request is accepted.
        self.on_trial: set[str] = set()

    def count(self, signal: str, outcome: Literal["accepted", "refused", "retried"]) -> None:
        if outcome == "accepted":
            self.on_trial.discard(signal)
        if signal not in self.on_trial:
            self._delivery.count_request(signal, outcome)

    def failing(self, signal: str) -> bool:
        return signal in self._errors

    def failed(self, signal: str, origin: str, problem: str, *, refused: bool = False) -> None:
        if signal in self.on_trial:
            return
        error = problem if origin == self._delivery.destination else f"{origin}: {problem}"
        self._errors[signal] = self._delivery.last_error = error
        if self._is_news(signal, error, refused):
            self._announced[signal] = refused
            _log.warning("cannot export to %s: %s", origin, problem)

    def succeeded(self, signal: str, origin: str) -> None:
        self._errors.pop(signal, None)
        self._delivery.last_error = next(iter(self._errors.values()), None)
        if signal in self._announced:
            del self._announced[signal]
            self._recovered_at[signal] = trio.current_time()
            _log.warning("exports of %s to %s succeed again", signal, origin)

    def remarked(self, signal: str, origin: str, remark: str) -> None:
        """Only the first is told, since a backend may add one to every answer."""
        if signal not in self._remarked:
            self._remarked.add(signal)
            _log.warning("%s took the %s, but warns: %s", origin, signal, remark)

    def _is_news(self, signal: str, error: str, refused: bool) -> bool:
        if signal in self._announced:
            # In an outage data waits, but what is refused is lost.
            return refused and not self._announced[signal]
        if any(self._errors[other] == error for other in self._announced):
            return False
        return trio.current_time() - self._recovered_at.get(signal, -math.inf) >= QUIET_S
