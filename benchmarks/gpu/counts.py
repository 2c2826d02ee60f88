"""The hook's counts at `light`, against those of a CUPTI tool in the same process."""

from collections import Counter, defaultdict
from contextlib import closing

from benchmarks.gpu import toolkit
from benchmarks.gpu.hook import Hook, ops_of
from benchmarks.gpu.rig import python

PROGRAMS = {
    "torch_eager": "PyTorch, eager",
    "torch_graphs": "PyTorch, graphs",
    "torch_compile": "`torch.compile`",
    "jax": "JAX",
    "cupy": "CuPy",
    "triton": "Triton",
    "legacy": "nvcc",
    "per-thread": "nvcc, per-thread streams",
}
_FACTS = {
    "kernel": "Launches",
    "copy": "Bytes copied",
    "fill": "Bytes filled",
    "allocation": "Allocations",
}
# By CUPTI's numbers. The kinds of memory that are left out are modules' variables.
_DIRECTIONS = {
    "1": "host_to_device",
    "2": "device_to_host",
    "8": "device_to_device",
    "9": "host_to_host",
    "10": "peer_to_peer",
}
_MEMORY = {"2": "pinned", "3": "device", "4": "device", "5": "managed"}
_GATE_WORDS_BYTES = 16384


def _read_reference(path):
    """Returns the counts, and for each kind of memory how many allocations had each size."""
    counts, sizes, handles = (defaultdict(Counter) for _ in range(3))
    for line in path.read_text().splitlines():
        what, which, amount = line.split("\t")
        if what not in ("allocation", "handle"):
            counts[what][_DIRECTIONS.get(which, which) if what == "copy" else which] += int(amount)
        elif which in _MEMORY:
            (handles if what == "handle" else sizes)[_MEMORY[which]][int(amount)] += 1
    for kind, made in handles.items():
        sizes[kind] |= made  # Most have a record as well.
    sizes["pinned"] -= Counter([_GATE_WORDS_BYTES])  # The hook's own, and not the program's.
    counts["allocation"] = +Counter({kind: each.total() for kind, each in sizes.items()})
    return counts, sizes


def _read_hook(reading):
    counts = defaultdict(Counter)
    for op in ops_of(reading):
        if op.kind == "kernel":
            counts["kernel"][op.name.decode()] += op.launches
        elif op.kind != "graph":
            counts[op.kind][op.direction or ""] += op.bytes
    for device in reading.devices:
        for kind, memory in device.memory.items():
            counts["allocation"][kind] += memory.allocations
    return counts


def count(rig, name, reference):
    """Returns ours, CUPTI's, and a line for each difference."""
    if name in ("legacy", "per-thread"):
        command = [toolkit.build_runtime(rig, name)]
    else:
        command = python("frameworks", name)
    output = rig.scratch / f"{name}.tsv"
    env = {
        "CUDA_INJECTION64_PATH": str(reference),
        "REFERENCE_OUTPUT": str(output),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    program = rig.start(name, command, "light", env)
    program.answer(rig.patience_s)
    with closing(Hook(rig, program)) as hook:
        ours = _read_hook(hook.read())
    program.finish()
    theirs, sizes = _read_reference(output)
    differences = [
        f"{what} {which[:150]}: {ours[what][which]:,} against CUPTI's {theirs[what][which]:,}"
        + (f", of these sizes: {dict(sizes[which])}" if what == "allocation" else "")
        for what in (*_FACTS, "dropped")
        for which in sorted({*ours[what], *theirs[what]})
        if ours[what][which] != theirs[what][which]
    ]
    return ours, theirs, differences if ours["kernel"] else ["no kernel was seen", *differences]


def _row(report, rig, name, reference):
    ours, theirs, differences = count(rig, name, reference)
    report.raw[f"counts {name}"] = {"gputap": ours, "cupti": theirs}
    for line in differences[:12]:
        report.note(f"{name}: {line}")
    cells = [f"{ours[what].total():,} / {theirs[what].total():,}" for what in _FACTS]
    names = f"{len(+ours['kernel'])} / {len(theirs['kernel'])}"
    return PROGRAMS[name], names, *cells, report.verdict(not differences)


def measure(report, rig):
    reference = toolkit.build_reference(rig)
    rows = report.side_by_side(
        {name: lambda name=name: _row(report, rig, name, reference) for name in PROGRAMS}
    )
    headings = "Kernel names", *_FACTS.values(), "Equal by name, direction and kind"
    report.table(("gputap / CUPTI", *headings), rows)
