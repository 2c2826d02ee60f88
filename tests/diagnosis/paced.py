"""Made-up processes that do the same each second, until told otherwise."""

from msgspec.structs import replace

from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from telemetry.events import HostCopies, Work
from telemetry.exporters.summary import SummaryBuilder
from telemetry.flight import Flight, Standstill, Suspects
from tests.export.batches import SECOND, batch, device, timed

NCCL = "ncclDevKernel_AllReduce"
MIB = 1 << 20


def work(launches, share, **fields):
    return timed(launches, round(share * SECOND), **fields)


def _added(totals, more):
    return totals | {name: totals.get(name, Work()) + each for name, each in more.items()}


class Process:
    def __init__(self, name="p", uid=0, **resource):
        self.gpu = device(id=f"GPU-{name}", wait_ns=0)
        self.at_s = self.traced_s = 0
        first = batch(name=name).process
        self._process = replace(first, uid=uid, resource=first.resource | resource)
        self._still_s = self._silent_s = 0

    def second(
        self, kernels=(), graphs=(), copies=(), *, busy=None, waits=(0, 0), host=(0, 0, 0, 0),
        stands_at=None, stopped=False, **fields,
    ):  # fmt: skip
        """`waits` is a count and a share, and `host` the fields of HostCopies."""
        gpu, kernels, graphs, copies = self.gpu, dict(kernels), dict(graphs), dict(copies)
        ran_ns = sum(each.time_ns or 0 for each in (*kernels.values(), *graphs.values()))
        self.at_s += 1
        self.traced_s += fields.get("level") != "off"
        self._still_s = self._still_s + 1 if stands_at else 0
        self._silent_s = self._silent_s + 1 if stopped else 0
        before = gpu.host_copies
        self.gpu = replace(
            gpu,
            kernels=_added(gpu.kernels, kernels),
            graphs=_added(gpu.graphs, graphs),
            copies=_added(gpu.copies, copies),
            busy_ns=gpu.busy_ns + (ran_ns if busy is None else round(busy * SECOND)),
            waits=gpu.waits + waits[0],
            wait_ns=gpu.wait_ns + round(waits[1] * SECOND),
            host_copies=HostCopies(
                *(getattr(before, n) + more for n, more in zip(before.__struct_fields__, host))  # noqa: B905
            ),
            quiet_ns=0 if kernels or graphs or copies else gpu.quiet_ns + SECOND,
            oldest_age_ns=self._still_s * SECOND,
            oldest_suspects=(stands_at,) if stands_at else (),
            oldest_suspects_complete=bool(stands_at),
        )
        still = Standstill(gpu.id, 1, self._still_s * SECOND, Suspects(1, (stands_at,), True))
        return batch(
            self.gpu,
            at_s=self.at_s,
            process=self._process,
            traced_ns=self.traced_s * SECOND,
            collectives=frozenset({NCCL} & self.gpu.kernels.keys()),
            flight=Flight(
                standstills=(still,) if stands_at else (), silent_ns=self._silent_s * SECOND
            ),
            **fields,
        )


class Run:
    """With the default settings. `ever` has each finding that was raised, with its bearer."""

    def __init__(self):
        self._diagnosis, self._builder = Diagnosis(Settings()), SummaryBuilder()
        self.holding, self.ever = {}, []

    def play(self, seconds, doings):
        """`doings` has the arguments of each process's `second`."""
        for _ in range(seconds):
            for process, doing in doings.items():
                diagnosed = self._diagnosis.add(process.second(**doing))
                self._builder.add(diagnosed)
                found = [each for each in diagnosed.findings if each.kind != "stuck"]
                self.holding[process] = found
                self.ever += [(process, each) for each in found]
        return self

    def summary(self):
        return self._builder.finish(None)
