"""Made-up processes whose totals agree with their events, as a collector's would."""

from collections import defaultdict

from msgspec.structs import replace

from telemetry.events import Launch, Work
from tests.export.batches import GPU, SECOND, START_NS, batch, device

MS = 10**6
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def kernel(name, at_ns, duration_ns, *, weight=1, queue=1, kind="kernel", size=8, wait_ns=5000):
    begin = START_NS + at_ns
    end = begin + duration_ns
    return Launch(kind, name, GPU, queue, begin - wait_ns, begin, end, end, weight, size, 256)


def process(seconds, *, name="p", gpu=GPU, resource=None, **fields):
    """A batch for each list of launches in `seconds`, and an empty last one."""
    totals = {kind: defaultdict(Work) for kind in ("kernel", "graph", "copy")}
    busy_ns, is_sampled, at_s = 0, False, 0

    def batch_of(launches, **more):
        gpus = device(
            id=gpu,
            kernels=dict(totals["kernel"]),
            graphs=dict(totals["graph"]),
            copies=dict(totals["copy"]),
            busy_ns=busy_ns,
            busy_estimated=is_sampled,
        )
        collectives = frozenset({ALL_REDUCE} & totals["kernel"].keys())
        events = [replace(each, device_id=gpu) for each in launches] if gpu != GPU else launches
        made = batch(gpus, at_s=at_s, name=name, events=events, collectives=collectives, **fields)
        owner = replace(made.process, resource=made.process.resource | (resource or {}))
        return replace(made, process=owner, **more)

    for launches in seconds:
        at_s += 1
        for each in launches:
            time_ns, size = each.weight * (each.end_ns - each.begin_ns), each.size * each.weight
            work = Work(each.weight, size * (each.kind == "copy"), 1, each.weight - 1, 0, time_ns)
            totals[each.kind][each.name] += work
            busy_ns += time_ns * (each.kind != "copy")
            is_sampled |= each.weight > 1
        yield batch_of(launches)
    yield batch_of([], ended=True, time_ns=START_NS + at_s * SECOND + MS)


def rank(number, compute_ms, *, seconds=40):
    """Alone on its node. A step takes 100 ms: its own work, and then the wait for the slowest."""

    def steps(second):
        for at_ns in range(second * SECOND, (second + 1) * SECOND, 100 * MS):
            yield kernel("gemm", at_ns, compute_ms * MS)
            yield kernel(ALL_REDUCE, at_ns + compute_ms * MS, (98 - compute_ms) * MS)

    resource = {"gputap.rank": number, "gputap.job.id": "job", "host.name": f"node-{number}"}
    work = (list(steps(second)) for second in range(seconds))
    return process(work, name=f"rank-{number}", gpu=f"GPU-{number}", resource=resource)
