"""The use of time by some processes, from all of their batches."""

from typing import NamedTuple

from msgspec import Struct

from telemetry.events import Batch
from telemetry.pace.phases import PhaseFinder, Phases, Repertoire
from telemetry.pace.ranks import RankRow, rank_row
from telemetry.pace.split import Split, split_of
from telemetry.pace.tally import Tallier, Tally, has_times

# A process or GPU with less than this share of the busiest one's work is a bystander.
_BYSTANDER = 0.05


class TimeUse(Struct, frozen=True):
    """Times are added up over `workers`, each of which is a process on one GPU."""

    workers: int
    estimated: bool
    startup: Split  # The whole run, if it had no steady state.
    steady: Split | None
    ending: Split | None


class Worker(NamedTuple):
    phases: Phases
    whole: Tally
    timed: bool
    estimated: bool
    stopped_ns: int  # At least: only the stops that were long enough to be findings.


class Account:
    """`add` each process's batches in order, and then `close` it with its last."""

    def __init__(self) -> None:
        self._finders: dict[str, dict[str, tuple[Tallier, PhaseFinder]]] = {}
        self._stops: dict[str, dict[int, int]] = {}  # Their lengths, by when they began.
        self._workers: list[Worker] = []
        self._ranks: list[RankRow] = []

    def add(self, batch: Batch) -> None:
        finders = self._finders.setdefault(batch.process.instance_id, {})
        for device in batch.devices:
            if device.id:
                tallier, finder = finders.setdefault(device.id, (Tallier(), PhaseFinder()))
                tallier.note(batch, device)
                finder.add(tallier.tally(batch, device), Repertoire.of(device))
        for finding in batch.findings:
            if finding.kind == "stopped":
                stops = self._stops.setdefault(batch.process.instance_id, {})
                stops[finding.since_ns] = batch.flight.silent_ns

    def close(self, batch: Batch) -> None:
        finders = self._finders.pop(batch.process.instance_id, {})
        stopped_ns = sum(self._stops.pop(batch.process.instance_id, {}).values())
        rows = []
        for device in batch.devices:
            _, finder = finders.get(device.id, (None, None))
            if finder and finder.whole.has_work:
                phases, whole = finder.phases(), finder.whole
                timed = has_times(batch, device)
                self._workers.append(
                    Worker(phases, whole, timed, device.busy_estimated, stopped_ns)
                )
                if row := rank_row(batch, device, whole, phases.steady):
                    rows.append(row)
        self._ranks += [row for row in rows if row.collectives] or rows

    def workers(self) -> list[Worker]:
        """Those that did the work."""
        busy_ns = max((each.whole.busy_ns for each in self._workers), default=0)
        kernels = max((each.whole.kernels for each in self._workers), default=0)
        return [
            each
            for each in self._workers
            if each.whole.busy_ns > _BYSTANDER * busy_ns
            or each.whole.kernels > _BYSTANDER * kernels
        ]

    def time_use(self) -> TimeUse | None:
        """None unless some kernel ran, and all were timed or estimated."""
        workers = self.workers()
        if not workers or not all(each.timed for each in workers):
            return None
        startup, steady, ending = phases_of(workers)
        return TimeUse(
            workers=len(workers),
            estimated=any(each.estimated for each in workers),
            startup=split_of(startup),
            steady=split_of(steady) if steady.traced_ns else None,
            ending=split_of(ending) if steady.traced_ns else None,
        )

    def ranks(self) -> list[RankRow]:
        return sorted(self._ranks, key=lambda row: (row.job, row.rank))


def phases_of(workers: list[Worker]) -> Phases:
    each_phase = zip(*(worker.phases for worker in workers), strict=True)
    return Phases(*(sum(spells, Tally()) for spells in each_phase))
