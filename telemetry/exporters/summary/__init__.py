"""One account of all of a command's processes. Its JSON is what `--summary` writes."""

from collections import Counter, defaultdict

from msgspec import Struct

from telemetry import events
from telemetry.events import Batch, Device, HookState, Level, MemoryKind, Untraced, Work
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.finding_rows import FindingHistory, FindingRow
from telemetry.exporters.summary.gpus import GpuRow, Stay, gpu_row, stay_of
from telemetry.exporters.summary.work import (
    CounterRow,
    UnfinishedRow,
    WorkRow,
    counter_rows,
    together,
    unfinished_row,
    work_rows,
)
from telemetry.findings import worst_first
from telemetry.pace.account import Account, TimeUse
from telemetry.pace.ranks import RankRow
from telemetry.pace.verdict import Verdict, verdict_on

SUMMARY_VERSION = 1


class MemoryRow(Struct, frozen=True):
    kind: MemoryKind
    allocations: int
    frees: int
    failures: int
    peak_bytes: int  # In the process, and on the GPU, where it was highest.


class ProcessRow(Struct, frozen=True, kw_only=True):
    instance_id: str
    pid: int
    executable: str
    source: str
    level: Level
    state: HookState
    reason: str
    ended: bool
    kernels: int
    lost: int
    notes: tuple[str, ...] = ()


class Summary(Struct, frozen=True):
    version: int
    kernels: int
    lost: int
    lost_by_cause: dict[str, int]
    graph_nodes_inexact: bool
    gpus: list[GpuRow]
    by_kernel: list[WorkRow]  # These three have the most time first.
    by_graph: list[WorkRow]
    copies: list[WorkRow]
    memory: list[MemoryRow]
    processes: list[ProcessRow]
    untraced_because: str | None
    export: Delivery | None
    fills: WorkRow | None = None
    bytes_inexact: bool = False
    counters: list[CounterRow] = []  # In the order of `by_kernel`.
    unfinished: list[UnfinishedRow] = []  # The oldest first.
    untraced: list[Untraced] = []
    collectives: WorkRow | None = None  # All of them together.
    collective_kernels: list[str] = []  # In the order of `by_kernel`.
    findings: list[FindingRow] = []  # Those that held to the end first, and of those the worst.
    time: TimeUse | None = None
    ranks: list[RankRow] = []
    verdict: Verdict | None = None  # None if no process was traced.

    @property
    def transfers(self) -> list[WorkRow]:
        return [*self.copies, self.fills] if self.fills else self.copies


def describe(batch: Batch) -> ProcessRow:
    return ProcessRow(
        instance_id=batch.process.instance_id,
        pid=batch.process.pid,
        executable=batch.process.executable,
        source=batch.process.source,
        level=batch.level,
        state=batch.state,
        reason=batch.reason,
        ended=batch.ended,
        kernels=sum(work.launches for gpu in batch.devices for work in gpu.kernels.values()),
        lost=sum(batch.lost.values()),
        notes=batch.notes,
    )


class SummaryBuilder:
    """Ended processes are folded in at once, so a command may start any number of them."""

    def __init__(self) -> None:
        self._running: dict[str, Batch] = {}
        self._processes: list[tuple[int, ProcessRow]] = []
        self._kernels: defaultdict[str, Work] = defaultdict(Work)
        self._graphs: defaultdict[str, Work] = defaultdict(Work)
        self._copies: defaultdict[str, Work] = defaultdict(Work)
        self._fills = Work()
        self._collectives: set[str] = set()
        self._bounded_kernels: set[str] = set()
        self._bounded_graphs: set[str] = set()
        self._counters: defaultdict[tuple[str, str], events.Counter] = defaultdict(events.Counter)
        self._unfinished: list[UnfinishedRow] = []
        self._stays: defaultdict[tuple[str, str], list[Stay]] = defaultdict(list)
        self._memory: dict[MemoryKind, MemoryRow] = {}
        self._findings = FindingHistory()
        self._account = Account()
        self._lost: Counter[str] = Counter()
        self._graph_nodes_inexact = self._bytes_inexact = False

    def add(self, batch: Batch) -> None:
        self._running[batch.process.instance_id] = batch
        self._findings.add(batch)
        self._account.add(batch)
        if batch.ended:
            self._fold(self._running.pop(batch.process.instance_id))

    def finish(self, export: Delivery | None, untraced_because: str | None = None) -> Summary:
        while self._running:
            self._fold(self._running.popitem()[1])
        by_kernel = work_rows(self._kernels, self._bounded_kernels)
        collectives = [row for row in by_kernel if row.name in self._collectives]
        findings = self._findings.rows()
        return Summary(
            version=SUMMARY_VERSION,
            kernels=sum(work.launches for work in self._kernels.values()),
            lost=self._lost.total(),
            lost_by_cause=dict(self._lost),
            graph_nodes_inexact=self._graph_nodes_inexact,
            gpus=[gpu_row(*gpu, stays) for gpu, stays in sorted(self._stays.items())],
            by_kernel=by_kernel,
            by_graph=work_rows(self._graphs, self._bounded_graphs),
            copies=work_rows(self._copies),
            memory=sorted(self._memory.values(), key=lambda row: row.kind),
            processes=[row for _, row in sorted(self._processes, key=lambda entry: entry[0])],
            untraced_because=untraced_because,
            export=export,
            fills=work_rows({"fill": self._fills})[0] if self._fills.launches else None,
            bytes_inexact=self._bytes_inexact,
            counters=counter_rows(self._counters, by_kernel),
            unfinished=sorted(self._unfinished, key=lambda row: -row.age_s),
            collectives=together("collectives", collectives) if collectives else None,
            collective_kernels=[row.name for row in collectives],
            findings=findings,
            time=self._account.time_use(),
            ranks=self._account.ranks(),
            verdict=self._verdict(findings) if self._processes else None,
        )

    def _verdict(self, findings: list[FindingRow]) -> Verdict:
        """Trouble matters more than the pace, and its cause more than the ranks that it stalls."""
        on_pace = verdict_on(self._account.workers())
        decisive = [
            row
            for row in findings
            if not row.cleared and (row.severity != "INFO" or on_pace.kind == "too_short")
        ]
        if not decisive:
            return on_pace
        row = min(decisive, key=lambda row: (worst_first(row.severity), row.kind == "stuck"))
        return Verdict(row.kind, row.sentence, row.next_step)

    def _fold(self, batch: Batch) -> None:
        self._processes.append((batch.process.started_ns, describe(batch)))
        self._account.close(batch)
        self._lost.update(batch.lost)
        self._collectives |= batch.collectives
        for device in batch.devices:
            for totals, named in (
                (self._kernels, device.kernels.items()),
                (self._graphs, device.graphs.items()),
                (self._copies, device.copies.items()),
            ):
                for name, work in named:
                    totals[name] += work
            self._fills += device.fills
            self._bounded_kernels |= device.sharing.kernels
            self._bounded_graphs |= device.sharing.graphs
            for kernel, counters in device.counters.items():
                for name, counter in counters.items():
                    self._counters[kernel, name] += counter
            if device.oldest_suspects:
                self._unfinished.append(unfinished_row(batch, device))
            self._fold_memory(device)
            self._bytes_inexact |= device.bytes_inexact
            self._graph_nodes_inexact |= device.graph_nodes_inexact
            if device.id:
                self._stays[device.id, device.model].append(stay_of(batch, device))

    def _fold_memory(self, device: Device) -> None:
        for kind, memory in device.memory.items():
            before = self._memory.get(kind, MemoryRow(kind, 0, 0, 0, 0))
            self._memory[kind] = MemoryRow(
                kind=kind,
                allocations=before.allocations + memory.allocations,
                frees=before.frees + memory.frees,
                failures=before.failures + sum(memory.failures.values()),
                peak_bytes=max(before.peak_bytes, memory.peak_bytes),
            )
