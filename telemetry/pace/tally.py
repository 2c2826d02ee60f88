"""The few sums that tell a process's pace on one GPU. The difference of two is of a spell."""

from operator import add

from msgspec import Struct
from msgspec.structs import astuple, replace

from telemetry.events import Batch, Device, Work

WELL_FED = 0.7  # A GPU that is at work for this share of the time is not waiting.

_NONE = Work()


class Tally(Struct, frozen=True, gc=False):
    traced_ns: int = 0
    busy_ns: int = 0
    active_ns: int = 0  # These two are of whole intervals: with any work, and well fed.
    fed_ns: int = 0
    shared_ns: int = 0
    compute_ns: int = 0  # These three are sums, in which overlaps count twice.
    collective_ns: int = 0
    copy_ns: int = 0  # With fills.
    launches: int = 0  # The host's calls: kernels outside graphs, and graphs.
    kernels: int = 0  # These two take in those inside graphs.
    collectives: int = 0
    timed_collectives: int = 0
    hidden_collectives: int = 0  # Inside graphs, and with no time of their own.
    copies: int = 0  # These two with fills, and outside graphs.
    copies_with_time: int = 0
    uploaded_bytes: int = 0
    downloaded_bytes: int = 0
    downloads: int = 0
    pageable: int = 0
    pageable_bytes: int = 0
    tiny: int = 0
    tiny_bytes: int = 0
    waits: int = 0
    wait_ns: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(add, astuple(self), astuple(other)))

    def __sub__(self, earlier: "Tally") -> "Tally":
        return Tally(*(max(0, a - b) for a, b in zip(astuple(self), astuple(earlier), strict=True)))

    def share(self, time_ns: float) -> float:
        return min(time_ns / self.traced_ns, 1) if self.traced_ns else 0

    def rate(self, count: int) -> float:
        """For each second."""
        return count * 1e9 / self.traced_ns if self.traced_ns else 0

    @property
    def has_work(self) -> bool:
        return bool(self.launches or self.kernels or self.busy_ns)


class Tallier:
    """For one process on one GPU. It must `note` every batch, which costs little."""

    def __init__(self) -> None:
        self._traced_ns = self._busy_ns = self._active_ns = self._fed_ns = 0

    def note(self, batch: Batch, device: Device) -> None:
        interval_ns = batch.traced_ns - self._traced_ns
        busy_ns = (device.busy_ns or 0) - self._busy_ns
        self._traced_ns, self._busy_ns = batch.traced_ns, device.busy_ns or 0
        if busy_ns or not device.quiet_ns:
            self._active_ns += interval_ns
        if busy_ns >= WELL_FED * interval_ns:
            self._fed_ns += interval_ns

    def tally(self, batch: Batch, device: Device) -> Tally:
        return replace(_tally_of(batch, device), active_ns=self._active_ns, fed_ns=self._fed_ns)


def _tally_of(batch: Batch, device: Device) -> Tally:
    kernels = device.kernels.values()
    kernel_ns = sum([work.time_ns or 0 for work in kernels])
    launched = sum([work.launches for work in kernels])
    graphs = sum(device.graphs.values(), _NONE)
    collectives = collectives_of(batch, device)
    compute_ns = kernel_ns - (collectives.time_ns or 0)
    if not (device.graphs and any(work.timed_in_graphs for work in kernels)):
        compute_ns += graphs.time_ns or 0
    copies = sum(device.copies.values(), device.fills)
    downloads = device.copies.get("device_to_host", _NONE)
    return Tally(
        traced_ns=batch.traced_ns,
        busy_ns=device.busy_ns or 0,
        shared_ns=device.sharing.time_ns,
        compute_ns=compute_ns,
        collective_ns=(collectives.time_ns or 0) + _standing_ns(batch, device),
        copy_ns=copies.time_ns or 0,
        launches=launched - sum([work.in_graphs for work in kernels]) + graphs.launches,
        kernels=launched,
        collectives=collectives.launches,
        timed_collectives=collectives.timed,
        hidden_collectives=collectives.in_graphs - collectives.timed_in_graphs,
        copies=copies.launches - copies.in_graphs,
        copies_with_time=copies.timed + copies.estimated - copies.timed_in_graphs,
        uploaded_bytes=device.copies.get("host_to_device", _NONE).bytes,
        downloaded_bytes=downloads.bytes,
        downloads=downloads.launches - downloads.in_graphs,
        pageable=device.host_copies.pageable,
        pageable_bytes=device.host_copies.pageable_bytes,
        tiny=device.host_copies.tiny,
        tiny_bytes=device.host_copies.tiny_bytes,
        waits=device.waits,
        wait_ns=device.wait_ns or 0,
    )


def _standing_ns(batch: Batch, device: Device) -> int:
    """A collective that still waits has no time yet, and must not pass for compute."""
    suspects = device.oldest_suspects
    is_one = device.oldest_suspects_complete and batch.collectives.issuperset(suspects)
    return device.oldest_age_ns if is_one else 0


def collectives_of(batch: Batch, device: Device) -> Work:
    return sum((device.kernels.get(name, _NONE) for name in batch.collectives), _NONE)


def has_times(batch: Batch, device: Device) -> bool:
    """Whether its busy time can be believed, so that the rest is idleness."""
    return batch.state == "tracing" and device.busy_ns is not None
