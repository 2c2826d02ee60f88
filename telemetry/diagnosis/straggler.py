"""The rank that the others of its job wait for. They are the ones seen in collectives."""

from collections.abc import Iterator

from telemetry.config import Settings
from telemetry.diagnosis.absent_rank import absent_rank
from telemetry.diagnosis.peers import Peer
from telemetry.diagnosis.rule import Node
from telemetry.diagnosis.slow_rank import slow_rank
from telemetry.diagnosis.window import Held
from telemetry.events import Batch
from telemetry.findings import Finding
from telemetry.pace.ranks import job_of, rank_of
from telemetry.pace.tally import collectives_of


class Straggler:
    def __init__(self, settings: Settings, node: Node) -> None:
        self._jobs = node.jobs
        self._window_s = settings.slow_after_s
        self._patience_ns = settings.stuck_after_s * 1e9
        self._peer: Peer | None = None
        self._slow = Held()
        self._absent: Finding | None = None

    @property
    def has_judged_the_pace(self) -> bool:
        return bool(self._peer and self._peer.window.is_full)

    def examine(self, batch: Batch) -> Iterator[Finding]:
        if not (batch.collectives and batch.devices):
            return
        job, rank = job_of(batch.process), rank_of(batch.process)
        if job is None or rank is None:
            return
        device = max(batch.devices, key=lambda device: collectives_of(batch, device).launches)
        if not self._peer:
            self._peer = Peer(rank, self._window_s, batch, device)
            self._jobs.join(job, self._peer)
        peer = self._peer
        if peer.add(batch, device):
            self._slow.renew(slow_rank(peer, self._jobs.others(job, peer)))
        if batch.ended:
            self._jobs.leave(job)
        elif peer.absent_ns < self._patience_ns and peer.waiting_ns < self._patience_ns:
            self._absent = None
        else:
            others = self._jobs.others(job, peer)
            self._absent = absent_rank(peer, others, self._patience_ns, self._absent)
        if finding := self._absent or self._slow.finding:
            yield finding
