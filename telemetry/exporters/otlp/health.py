"""Tells the user when exports start to fail and when they recover, once each."""

import logging
from typing import Literal

from telemetry.events import Delivery

_log = logging.getLogger("gputap")


class Health:
    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery
        self._errors: dict[str, str] = {}
        # By signal. An outage that stops several is announced for only the first.
        self._announced: set[str] = set()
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

    def failed(self, signal: str, origin: str, problem: str) -> None:
        if signal in self.on_trial:
            return
        error = problem if origin == self._delivery.destination else f"{origin}: {problem}"
        if signal not in self._errors and error not in self._errors.values():
            self._announced.add(signal)
            _log.warning("cannot export to %s: %s", origin, problem)
        self._errors[signal] = self._delivery.last_error = error

    def succeeded(self, signal: str, origin: str) -> None:
        self._errors.pop(signal, None)
        self._delivery.last_error = next(iter(self._errors.values()), None)
        if signal in self._announced:
            self._announced.remove(signal)
            _log.warning("exports of %s to %s succeed again", signal, origin)

    def remarked(self, signal: str, origin: str, remark: str) -> None:
        """Only the first is told, since a backend may add one to every answer."""
        if signal not in self._remarked:
            self._remarked.add(signal)
            _log.warning("%s took the %s, but warns: %s", origin, signal, remark)
