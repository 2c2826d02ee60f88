"""How much of the collector each tenant may take, so that none can crowd out another."""

import logging
import os
from dataclasses import dataclass, field

import trio

from telemetry.collector.origin import Origin, user_origin

MAX_PROCESSES = 4096

# For each guest. A kept segment is one that has been opened and is still there.
MAX_LIVE, MAX_KEPT, MAX_MAPPED_BYTES = 256, 1024, 2 << 30
OPENINGS_PER_S = 20

_MAX_COMPLAINTS = 10
_FORGOTTEN_AFTER_S = 600

_log = logging.getLogger("gputap")


@dataclass
class Turns:
    """A guest's processes do slow things in turn, so many weigh as one does."""

    draining: trio.Lock = field(default_factory=trio.Lock)
    naming: trio.Lock = field(default_factory=trio.Lock)


@dataclass(eq=False)
class Quota:
    """What one tenant has in use."""

    name: str
    is_guest: bool
    seen_at: float
    live: int = 0
    kept: int = 0
    mapped_bytes: int = 0
    openings: float = MAX_LIVE  # That it may still make, as of `seen_at`.
    turns: Turns = field(default_factory=Turns)
    complaints: set[str] = field(default_factory=set)

    def complain(self, message: str) -> None:
        if message not in self.complaints and len(self.complaints) < _MAX_COMPLAINTS:
            self.complaints.add(message)
            is_last = len(self.complaints) == _MAX_COMPLAINTS
            _log.warning("%s%s", message, f" (no more is said of {self.name})" * is_last)


class Quotas:
    def __init__(self) -> None:
        self.live = 0
        self._quotas: dict[str, Quota] = {}
        self._own = user_origin(os.geteuid(), among_many=False)

    def of(self, origin: Origin) -> Quota:
        now = trio.current_time()
        if origin.tenant not in self._quotas:
            self._quotas = {
                name: quota
                for name, quota in self._quotas.items()
                if quota.kept or now - quota.seen_at < _FORGOTTEN_AFTER_S
            }
            self._quotas[origin.tenant] = Quota(origin.tenant, origin.is_guest, seen_at=now)
        quota = self._quotas[origin.tenant]
        quota.openings = min(quota.openings + (now - quota.seen_at) * OPENINGS_PER_S, MAX_LIVE)
        quota.seen_at = now
        return quota

    def exceeded_by(self, quota: Quota) -> str | None:
        """Why it may not open another segment now."""
        free = MAX_PROCESSES - self.live
        if free <= 0:
            return f"more than {MAX_PROCESSES} processes"
        # Each leaves as much as it takes, so there is some for whoever comes next.
        if quota.live >= free and quota.name != self._own.tenant:
            return f"{quota.name} has more than its share of {MAX_PROCESSES} processes"
        if not quota.is_guest:
            return None
        if quota.live >= MAX_LIVE:
            return f"{quota.name} has more than {MAX_LIVE} processes"
        if quota.mapped_bytes >= MAX_MAPPED_BYTES:
            return f"{quota.name} has more than {MAX_MAPPED_BYTES >> 30} GiB of segments"
        if quota.kept >= MAX_KEPT:
            return f"{quota.name} has more than {MAX_KEPT} segments that cannot be removed yet"
        if quota.openings < 1:
            return f"{quota.name} makes more than {OPENINGS_PER_S} segments a second"
        return None
