"""Lines about processes in a command's log. No tenant's can drown the others'."""

import logging
import os
import time
from dataclasses import dataclass, field

from telemetry.events import Batch, Process
from telemetry.exporters.status import pod_of
from telemetry.exporters.summary import describe
from telemetry.wording import plural

MOST_LINES, PERIOD_S = 200, 300

_log = logging.getLogger("gputap")


@dataclass
class _Period:
    ends_at: float = field(default_factory=lambda: time.monotonic() + PERIOD_S)
    lines: int = 0


class ProcessLog:
    def __init__(self) -> None:
        self._periods: dict[str, _Period] = {}  # By tenant.

    def tell(self, process: Process, level: int, rest: str) -> None:
        """`rest` follows the process's name."""
        if process.tenant == f"user {os.geteuid()}" or self._has_room(process.tenant):
            container = process.resource.get("k8s.container.name")
            place = ", ".join(str(each)[:320] for each in (pod_of(process), container) if each)
            where = f" in {place}" if place else ""
            _log.log(level, "%s (PID %d%s)%s", process.executable, process.pid, where, rest)

    def tell_if_ended(self, batch: Batch) -> None:
        if batch.ended:
            row = describe(batch)
            counts = f"{plural(row.kernels, 'kernel')}, {plural(row.lost, 'event')} lost"
            if batch.state == "aside":
                counts += f", as far as it was traced ({batch.reason})"
            self.tell(batch.process, logging.INFO, f" ended: {counts}")

    def _has_room(self, tenant: str) -> bool:
        now = time.monotonic()
        self._periods = {name: each for name, each in self._periods.items() if now < each.ends_at}
        period = self._periods.setdefault(tenant, _Period())
        period.lines += 1
        if period.lines == MOST_LINES + 1:
            left_s = period.ends_at - now
            _log.warning("%s has much to tell, so it is left out for %.0f s", tenant, left_s)
        return period.lines <= MOST_LINES
