"""What `top` shows beyond `status`: rates, and recent work by name. Its JSON is private."""

from collections.abc import Mapping

from msgspec import Struct

from telemetry.events import Batch, Device, Work
from telemetry.exporters.status import GpuStatus, ProcessStatus, StatusBoard, process_status
from telemetry.exporters.summary.work import WorkRow, together, work_rows
from telemetry.exporters.visibility import sees_kernels
from telemetry.pace.ranks import rank_of

_MOST_NAMES = 20
# Over a shorter spell, one burst would pass for a rate.
_SHORTEST_SPELL_NS = 500_000_000


class GpuActivity(Struct, frozen=True):
    """One process on one GPU, over the last `span_s` of traced time. None is not measured."""

    status: GpuStatus
    capacity_bytes: int | None
    span_s: float = 0
    busy_share: float | None = None
    launches: int | None = None  # Of kernels, those in graphs included.
    is_idle: bool = False  # Nothing of any kind was launched, and nothing is unfinished.
    work: list[WorkRow] = []  # The kernels and graphs with the most time.
    whole_s: float = 0  # The time of those, and of the rest.
    names: int = 0  # How many there are in all.


class ProcessActivity(Struct, frozen=True):
    status: ProcessStatus
    pod: str
    rank: int | None
    gpus: list[GpuActivity]


class Activity(Struct, frozen=True):
    collector_pid: int | None
    processes: list[ProcessActivity]


def activities(board: StatusBoard, uid: int) -> list[ProcessActivity]:
    """Of the processes that this user may see."""
    return [_process(earlier, latest) for earlier, latest in board.spells(uid)]


def _process(earlier: Batch, latest: Batch) -> ProcessActivity:
    status = process_status(earlier, latest)
    before = {device.id: device for device in earlier.devices}
    span_ns = latest.traced_ns - earlier.traced_ns
    sees = sees_kernels(latest) and latest.level != "off" and span_ns >= _SHORTEST_SPELL_NS
    devices = (device for device in latest.devices if device.id)
    gpus = [
        _gpu(gpu, before.get(device.id), device, span_ns, has_times=latest.state == "tracing")
        if sees
        else GpuActivity(gpu, _capacity(device))
        for gpu, device in zip(status.gpus, devices, strict=True)
    ]
    pod = str(latest.process.resource.get("k8s.pod.name", ""))
    return ProcessActivity(status, pod, rank_of(latest.process), gpus)


def _gpu(
    status: GpuStatus, before: Device | None, device: Device, span_ns: int, *, has_times: bool
) -> GpuActivity:
    kernels = _since(before.kernels if before else {}, device.kernels)
    graphs = _since(before.graphs if before else {}, device.graphs)
    bounded = status.busy_upper_bound
    rows = work_rows(kernels, device.sharing.kernels if bounded else ())
    all_kernels = together("", rows)
    if not all_kernels.timed_in_graphs:  # Or their time would be listed twice.
        rows += work_rows(
            {f"graph {name}": work for name, work in graphs.items()},
            [f"graph {name}" for name in device.sharing.graphs if bounded],
        )
    rows.sort(key=lambda row: -(row.time_s or 0))
    # Without device times, a long kernel could not be told from none.
    is_at_rest = has_times and not (rows or device.oldest_age_ns or status.busy_share)
    return GpuActivity(
        status=status,
        capacity_bytes=_capacity(device),
        span_s=span_ns / 1e9,
        busy_share=0 if is_at_rest else status.busy_share or None,
        launches=all_kernels.launches,
        is_idle=is_at_rest and _transfers(device) == _transfers(before),
        work=rows[:_MOST_NAMES],
        whole_s=sum(row.time_s or 0 for row in rows),
        names=len(rows),
    )


def _capacity(device: Device) -> int | None:
    memory = device.memory.get("device")
    return memory.capacity_bytes if memory else None


def _transfers(device: Device | None) -> int:
    return sum(work.launches for work in (device.fills, *device.copies.values())) if device else 0


def _since(before: Mapping[str, Work], now: Mapping[str, Work]) -> dict[str, Work]:
    nothing = Work()
    return {
        name: _difference(work, then)
        for name, work in now.items()
        if work != (then := before.get(name, nothing))
    }


def _difference(now: Work, then: Work) -> Work:
    timed, estimated = now.timed - then.timed, now.estimated - then.estimated
    return Work(
        launches=now.launches - then.launches,
        timed=timed,
        estimated=estimated,
        in_graphs=now.in_graphs - then.in_graphs,
        time_ns=(now.time_ns or 0) - (then.time_ns or 0) if timed or estimated else None,
        timed_in_graphs=now.timed_in_graphs - then.timed_in_graphs,
    )
