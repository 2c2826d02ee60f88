"""The summary's rows for work: its totals, its hardware counters, and what was left unfinished."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from telemetry.events import NEGLIGIBLE, Batch, Counter, Device, Work


class WorkRow(Struct, frozen=True):
    name: str
    launches: int
    bytes: int
    timed: int
    estimated: int
    in_graphs: int
    time_s: float | None
    timed_in_graphs: int = 0
    upper_bound: bool = False  # The time may include a neighbour's.

    @property
    def timeable(self) -> int:
        return self.launches - self.in_graphs + self.timed_in_graphs


class CounterRow(Struct, frozen=True):
    kernel: str
    name: str
    samples: int
    total: int


class UnfinishedRow(Struct, frozen=True):
    """A launch at which a queue stood still when its process was last seen."""

    instance_id: str
    pid: int
    executable: str
    gpu: str
    age_s: float
    suspects: tuple[str, ...]
    suspects_complete: bool


def work_rows(totals: Mapping[str, Work], upper_bounds: Collection[str] = ()) -> list[WorkRow]:
    rows = [
        WorkRow(
            name=name,
            launches=work.launches,
            bytes=work.bytes,
            timed=work.timed,
            estimated=work.estimated,
            in_graphs=work.in_graphs,
            time_s=None if work.time_ns is None else work.time_ns / 1e9,
            timed_in_graphs=work.timed_in_graphs,
            upper_bound=name in upper_bounds,
        )
        for name, work in totals.items()
    ]
    return sorted(rows, key=lambda row: (-(row.time_s or 0), -row.bytes, -row.launches, row.name))


def counter_rows(
    totals: Mapping[tuple[str, str], Counter], by_kernel: list[WorkRow]
) -> list[CounterRow]:
    rank = {row.name: index for index, row in enumerate(by_kernel)}
    rows = [CounterRow(*names, counter.samples, counter.total) for names, counter in totals.items()]
    return sorted(rows, key=lambda row: (rank.get(row.kernel, len(rank)), row.kernel, row.name))


def unfinished_row(batch: Batch, device: Device) -> UnfinishedRow:
    return UnfinishedRow(
        instance_id=batch.process.instance_id,
        pid=batch.process.pid,
        executable=batch.process.executable,
        gpu=device.id,
        age_s=device.oldest_age_ns / 1e9,
        suspects=device.oldest_suspects,
        suspects_complete=device.oldest_suspects_complete,
    )


def together(name: str, rows: list[WorkRow]) -> WorkRow:
    times = [row.time_s for row in rows if row.time_s is not None]
    bounded_s = sum(row.time_s or 0 for row in rows if row.upper_bound)
    return WorkRow(
        name=name,
        launches=sum(row.launches for row in rows),
        bytes=sum(row.bytes for row in rows),
        timed=sum(row.timed for row in rows),
        estimated=sum(row.estimated for row in rows),
        in_graphs=sum(row.in_graphs for row in rows),
        time_s=sum(times) if times else None,
        timed_in_graphs=sum(row.timed_in_graphs for row in rows),
        upper_bound=bounded_s > NEGLIGIBLE * sum(times),
    )
