"""A process that is alive, and whose hook's heartbeat has ceased."""

from collections.abc import Iterator

from telemetry.config import Settings
from telemetry.diagnosis.rule import Node
from telemetry.diagnosis.suspects import subject
from telemetry.events import Batch
from telemetry.findings import Finding
from telemetry.wording import duration

# Several heartbeats: time enough for a process that was woken with the collector to show it.
_CONFIRMING_NS = 500_000_000


class Stopped:
    def __init__(self, settings: Settings, node: Node) -> None:
        self._after_ns = settings.stuck_after_s * 1e9
        self._first_silent_ns = 0  # The first silence that was long enough, of this spell.
        self._since_ns = 0

    def examine(self, batch: Batch) -> Iterator[Finding]:
        silent_ns = batch.flight.silent_ns
        if silent_ns < self._after_ns:
            self._first_silent_ns = 0
        elif not self._first_silent_ns or silent_ns < self._first_silent_ns:
            self._first_silent_ns, self._since_ns = silent_ns, batch.time_ns - silent_ns
        elif silent_ns - self._first_silent_ns >= _CONFIRMING_NS:
            yield Finding(
                kind="stopped",
                severity="WARN",
                device_id="",
                since_ns=self._since_ns,
                sentence=f"{subject(batch)} has not run for {duration(silent_ns / 1e9)}: it is "
                "stopped on the host, and not held up by a GPU.",
                next_step="Look for a stop signal (kill -CONT ends it), a debugger, or a paused "
                "container.",
                evidence={"gputap.stopped.time": silent_ns / 1e9},
            )
