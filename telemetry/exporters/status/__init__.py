"""Who is traced, and what they are doing now. Its JSON is what `status --json` prints."""

from collections import deque

from msgspec import Struct
from msgspec.structs import asdict, replace

from telemetry.events import NEGLIGIBLE, Batch, Device, Process, Sharing, Work
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.finding_rows import FindingRow, finding_row
from telemetry.exporters.summary import ProcessRow, describe

# "Now" is this many batches long.
_RECENT_BATCHES = 5
_RECENT_NS = 4_500_000_000


class GpuStatus(Struct, frozen=True):
    id: str
    model: str
    busy_share: float | None
    busy_estimated: bool
    memory_bytes: int
    queues: int
    oldest_age_s: float
    top_kernel: str | None  # By time; failing that, by launches.
    oldest_suspects: tuple[str, ...] = ()  # See `Device`.
    oldest_suspects_complete: bool = False
    shared: bool = False  # Another process worked on it too.
    busy_upper_bound: bool = False


class ProcessStatus(ProcessRow, frozen=True, kw_only=True):
    uid: int
    lifetime_s: float
    gpus: list[GpuStatus]
    findings: tuple[FindingRow, ...] = ()
    pod: str | None = None  # NAMESPACE/NAME.
    container: str | None = None


class DirectoryStatus(Struct, frozen=True):
    directory: str
    collector_pid: int | None  # None if there is no collector.
    export: Delivery | None
    processes: list[ProcessStatus]
    collector_silent: bool = False  # There is one, but it gave no usable answer.
    listen: str | None = None  # The URL of its server.


class StatusBoard:
    def __init__(self) -> None:
        self._recent: dict[str, deque[Batch]] = {}

    def add(self, batch: Batch) -> None:
        instance_id = batch.process.instance_id
        if batch.ended:
            self._recent.pop(instance_id, None)
            return
        recent = self._recent.setdefault(instance_id, deque(maxlen=_RECENT_BATCHES + 1))
        recent.append(replace(batch, events=[]))
        while len(recent) > 2 and batch.lifetime_ns - recent[1].lifetime_ns > _RECENT_NS:
            recent.popleft()  # Those of a dormant process are far apart.

    def processes(self, uid: int) -> list[ProcessStatus]:
        """Those that this user may see, oldest first."""
        return [process_status(*spell) for spell in self.spells(uid)]

    def spells(self, uid: int) -> list[tuple[Batch, Batch]]:
        """For the same processes, the batches that "now" lies between. They may be one."""
        return [
            (recent[0], recent[-1])
            for recent in sorted(self._recent.values(), key=lambda each: each[0].process.started_ns)
            if uid in (0, recent[-1].process.uid)
        ]


def process_status(earlier: Batch, latest: Batch) -> ProcessStatus:
    before = {device.id: device for device in earlier.devices}
    traced_ns = latest.traced_ns - earlier.traced_ns
    return ProcessStatus(
        **asdict(describe(latest)),
        uid=latest.process.uid,
        pod=pod_of(latest.process),
        container=str(latest.process.resource.get("k8s.container.name", "")) or None,
        lifetime_s=latest.lifetime_ns / 1e9,
        findings=tuple(finding_row(latest, finding) for finding in latest.findings),
        gpus=[
            _gpu_status(before.get(device.id) if earlier is not latest else None, device, traced_ns)
            for device in latest.devices
            if device.id
        ],
    )


def pod_of(process: Process) -> str | None:
    """As `status` shows it, and as `level` and `dump` take it."""
    parts = [process.resource.get(key) for key in ("k8s.namespace.name", "k8s.pod.name")]
    return "/".join(str(part) for part in parts if part) if parts[-1] else None


def _gpu_status(before: Device | None, device: Device, traced_ns: int) -> GpuStatus:
    busy_share, busy_upper_bound = None, False
    sharing_before = before.sharing if before else Sharing()
    if device.busy_ns is not None and traced_ns:
        busy_ns = device.busy_ns - ((before and before.busy_ns) or 0)
        busy_share = min(1.0, busy_ns / traced_ns)
        uncertain_ns = device.sharing.uncertain_ns - sharing_before.uncertain_ns
        busy_upper_bound = uncertain_ns > NEGLIGIBLE * busy_ns
    recent_work = {}
    for name, work in device.kernels.items():
        then = before.kernels.get(name, Work()) if before else Work()
        if work != then:
            time_ns = (work.time_ns or 0) - (then.time_ns or 0)
            recent_work[name] = (time_ns, work.launches - then.launches)
    memory = device.memory.get("device")
    return GpuStatus(
        id=device.id,
        model=device.model,
        busy_share=busy_share,
        busy_estimated=device.busy_estimated,
        memory_bytes=memory.live_bytes if memory else 0,
        queues=device.queues_active,
        oldest_age_s=device.oldest_age_ns / 1e9,
        top_kernel=max(recent_work, key=recent_work.__getitem__, default=None),
        oldest_suspects=device.oldest_suspects,
        oldest_suspects_complete=device.oldest_suspects_complete,
        shared=device.sharing.time_ns > sharing_before.time_ns,
        busy_upper_bound=busy_upper_bound,
    )
