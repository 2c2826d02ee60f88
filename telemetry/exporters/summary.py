"""One account of all of a command's processes. Its JSON is what `--summary` writes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct

from telemetry.events import Batch, Delivery, Device, HookState, Level, MemoryKind, Work

SUMMARY_VERSION = 1


class WorkRow(Struct, frozen=True):
    name: str
    launches: int
    bytes: int
    timed: int
    estimated: int
    in_graphs: int
    time_s: float | None


class GpuRow(Struct, frozen=True):
    id: str
    model: str
    processes: int
    traced_s: float  # During which any of them was traced.
    busy_s: float | None
    busy_share: float | None
    busy_estimated: bool
    peak_bytes: int  # Device memory, in the process that took most.
    queues: int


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


class _Stay(Struct, frozen=True):
    """One process's time on one GPU."""

    began_ns: int
    traced_ns: int
    busy_ns: int | None
    busy_estimated: bool
    peak_bytes: int
    queues: int


class SummaryBuilder:
    """Ended processes are folded in at once, so a command may start any number of them."""

    def __init__(self) -> None:
        self._running: dict[str, Batch] = {}
        self._processes: list[tuple[int, ProcessRow]] = []
        self._kernels: defaultdict[str, Work] = defaultdict(Work)
        self._graphs: defaultdict[str, Work] = defaultdict(Work)
        self._copies: defaultdict[str, Work] = defaultdict(Work)
        self._stays: defaultdict[tuple[str, str], list[_Stay]] = defaultdict(list)
        self._memory: dict[MemoryKind, MemoryRow] = {}
        self._lost: Counter[str] = Counter()
        self._graph_nodes_inexact = False

    def add(self, batch: Batch) -> None:
        self._running[batch.process.instance_id] = batch
        if batch.ended:
            self._fold(self._running.pop(batch.process.instance_id))

    def finish(self, export: Delivery | None, untraced_because: str | None = None) -> Summary:
        while self._running:
            self._fold(self._running.popitem()[1])
        return Summary(
            version=SUMMARY_VERSION,
            kernels=sum(work.launches for work in self._kernels.values()),
            lost=self._lost.total(),
            lost_by_cause=dict(self._lost),
            graph_nodes_inexact=self._graph_nodes_inexact,
            gpus=[_gpu_row(*gpu, stays) for gpu, stays in sorted(self._stays.items())],
            by_kernel=_work_rows(self._kernels),
            by_graph=_work_rows(self._graphs),
            copies=_work_rows(self._copies),
            memory=sorted(self._memory.values(), key=lambda row: row.kind),
            processes=[row for _, row in sorted(self._processes, key=lambda entry: entry[0])],
            untraced_because=untraced_because,
            export=export,
        )

    def _fold(self, batch: Batch) -> None:
        self._processes.append((batch.process.started_ns, describe(batch)))
        self._lost.update(batch.lost)
        for device in batch.devices:
            for totals, named in (
                (self._kernels, device.kernels.items()),
                (self._graphs, device.graphs.items()),
                (self._copies, device.copies.items()),
            ):
                for name, work in named:
                    totals[name] += work
            self._fold_memory(device)
            self._graph_nodes_inexact |= device.graph_nodes_inexact
            if device.id:
                self._stays[device.id, device.model].append(_stay(batch, device))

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


def _work_rows(totals: Mapping[str, Work]) -> list[WorkRow]:
    rows = [
        WorkRow(
            name=name,
            launches=work.launches,
            bytes=work.bytes,
            timed=work.timed,
            estimated=work.estimated,
            in_graphs=work.in_graphs,
            time_s=None if work.time_ns is None else work.time_ns / 1e9,
        )
        for name, work in totals.items()
    ]
    return sorted(rows, key=lambda row: (-(row.time_s or 0), -row.bytes, -row.launches, row.name))


def together(name: str, rows: list[WorkRow]) -> WorkRow:
    times = [row.time_s for row in rows if row.time_s is not None]
    return WorkRow(
        name=name,
        launches=sum(row.launches for row in rows),
        bytes=sum(row.bytes for row in rows),
        timed=sum(row.timed for row in rows),
        estimated=sum(row.estimated for row in rows),
        in_graphs=sum(row.in_graphs for row in rows),
        time_s=sum(times) if times else None,
    )


def _stay(batch: Batch, device: Device) -> _Stay:
    memory = device.memory.get("device")
    return _Stay(
        began_ns=batch.process.started_ns,
        traced_ns=batch.traced_ns,
        busy_ns=device.busy_ns,
        busy_estimated=device.busy_estimated,
        peak_bytes=memory.peak_bytes if memory else 0,
        queues=device.queues_created,
    )


def _covered_ns(stays: Iterable[_Stay]) -> int:
    covered_ns = reached_ns = 0
    for stay in sorted(stays, key=lambda stay: stay.began_ns):
        end_ns = stay.began_ns + stay.traced_ns
        covered_ns += max(0, end_ns - max(reached_ns, stay.began_ns))
        reached_ns = max(reached_ns, end_ns)
    return covered_ns


def _gpu_row(gpu_id: str, model: str, stays: list[_Stay]) -> GpuRow:
    traced_ns = _covered_ns(stays)
    known = [stay.busy_ns for stay in stays if stay.busy_ns is not None]
    busy_ns = min(sum(known), traced_ns) if known and traced_ns else None
    # Processes that ran side by side may have been busy at the same moments.
    working = [stay for stay in stays if stay.busy_ns]
    overlapped = _covered_ns(working) < sum(stay.traced_ns for stay in working)
    return GpuRow(
        id=gpu_id,
        model=model,
        processes=len(stays),
        traced_s=traced_ns / 1e9,
        busy_s=None if busy_ns is None else busy_ns / 1e9,
        busy_share=None if busy_ns is None else busy_ns / traced_ns,
        busy_estimated=overlapped
        or any(stay.busy_estimated or stay.busy_ns is None for stay in stays),
        peak_bytes=max(stay.peak_bytes for stay in stays),
        queues=sum(stay.queues for stay in stays),
    )
