"""Which processes are the ranks of one job, and the table of them."""

from typing import NamedTuple

from msgspec import Struct

from telemetry.events import Batch, Device, Process, owner_of
from telemetry.pace.tally import Tally, has_times


class Job(NamedTuple):
    """A process only claims its job, so those of different owners are kept apart."""

    id: str
    uid: int
    namespace: str


class RankRow(Struct, frozen=True):
    job: str
    rank: int
    instance_id: str
    pid: int
    host: str
    gpu: str
    # Of its steady state, or of all its time if it had none. They may overlap.
    compute_share: float | None
    collective_share: float | None
    collectives: int  # Launched in all.
    quiet_s: float  # From its last launch until it was last seen, to within a second.


def rank_of(process: Process) -> int | None:
    """A user who sets the attribute gives it as text."""
    rank = str(process.resource.get("gputap.rank", ""))
    return int(rank) if rank.isascii() and rank.isdigit() and len(rank) < 10 else None


def job_of(process: Process) -> Job | None:
    if not (name := process.resource.get("gputap.job.id")):
        return None
    return Job(str(name), *owner_of(process))


def rank_row(batch: Batch, device: Device, whole: Tally, steady: Tally) -> RankRow | None:
    """None if the process is no rank."""
    process = batch.process
    if (rank := rank_of(process)) is None:
        return None
    spell, timed = steady if steady.traced_ns else whole, has_times(batch, device)
    hidden = 2 * spell.hidden_collectives > spell.collectives
    return RankRow(
        job=str(process.resource.get("gputap.job.id", "")),
        rank=rank,
        instance_id=process.instance_id,
        pid=process.pid,
        host=str(process.resource.get("host.name", "")),
        gpu=device.id,
        compute_share=spell.share(min(spell.compute_ns, spell.busy_ns)) if timed else None,
        collective_share=spell.share(spell.collective_ns) if timed and not hidden else None,
        collectives=whole.collectives,
        quiet_s=device.quiet_ns / 1e9,
    )
