"""The ranks of each job on this node, as far as they have launched collectives."""

from msgspec.structs import replace

from telemetry.diagnosis.window import Window
from telemetry.events import Batch, Device, Work
from telemetry.flight import Standstill
from telemetry.pace.ranks import Job
from telemetry.pace.tally import collectives_of

_MOST_RANKS = 128
# Less than a hook's heartbeat, and so than any spell at level `off`.
UNSEEN_NS = 50_000_000


class Peer:
    """One rank, on the GPU where it launches the most collectives."""

    def __init__(self, rank: int, window_s: float, batch: Batch, device: Device) -> None:
        self.rank, self.batch, self.device = rank, batch, device
        self.window = Window(window_s)
        self.collectives = 0
        self.has_settled = False  # It has got past its start-up.
        self._joined_ns = 0  # Its traced time, at its last collective.
        self._downloaded_before = 0  # Bytes, as of the batch before that.

    def add(self, batch: Batch, device: Device) -> bool:
        """Returns whether its window has changed."""
        if (collectives := collectives_of(batch, device).launches) > self.collectives:
            self.collectives, self._joined_ns = collectives, batch.traced_ns
            self._downloaded_before = _downloaded(self.device)
        self.batch, self.device = replace(batch, events=[]), device
        if changed := self.window.add(batch, device):
            self.has_settled |= sum(part.collectives > 0 for part in self.window.parts) > 1
        return changed

    @property
    def absent_ns(self) -> int:
        """Since its last collective."""
        return self.batch.traced_ns - self._joined_ns

    @property
    def downloaded_since(self) -> int:
        return _downloaded(self.device) - self._downloaded_before

    @property
    def has_counted_all(self) -> bool:
        batch = self.batch
        unseen_ns = batch.lifetime_ns - batch.traced_ns
        return batch.state == "tracing" and batch.level != "off" and unseen_ns < UNSEEN_NS

    @property
    def waiting_ns(self) -> int:
        """For how long it has stood at what may be a collective."""
        standstills = filter(self._may_be_a_collective, self.batch.flight.standstills)
        return max((each.still_ns for each in standstills), default=0)

    def _may_be_a_collective(self, standstill: Standstill) -> bool:
        return not standstill.suspects.complete or any(
            name in self.batch.collectives or name.startswith("graph ")
            for name in standstill.suspects.names
        )


def _downloaded(device: Device) -> int:
    return device.copies.get("device_to_host", Work()).bytes


class Jobs:
    """A rank that has ended is remembered until another takes its place, or the job is over."""

    def __init__(self, most_ranks: int = _MOST_RANKS) -> None:
        self._most_ranks = most_ranks
        self._peers: dict[Job, list[Peer]] = {}

    def join(self, job: Job, peer: Peer) -> None:
        peers = self._peers.get(job, [])
        peers = [each for each in peers if not (each.batch.ended and each.rank == peer.rank)]
        self._peers[job] = [*peers, peer][-self._most_ranks :]

    def leave(self, job: Job) -> None:
        if all(peer.batch.ended for peer in self._peers.get(job, ())):
            self._peers.pop(job, None)

    def others(self, job: Job, peer: Peer) -> list[Peer]:
        """None at all if two have one rank: they are then of several jobs, or no ranks."""
        peers = self._peers.get(job, [])
        if peer not in peers or len({each.rank for each in peers}) < len(peers):
            return []
        return [each for each in peers if each is not peer]
