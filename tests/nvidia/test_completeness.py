"""Every entry point in NVIDIA's headers that could do work is wrapped, or is excused here."""

import re

from tests.nvidia.headers import INCLUDE, VERSION, needs_headers, rows_of

FAMILIES = r"cu(Launch|Mem|Array|MipmappedArray|Stream|Graph(?!ics))|.*(Cpy|Synchronize|Stream)"

# Each pattern must match a name from its beginning, with its version as cudaTypedefs.h spells it.
EXCUSES = {
    "takes the 32-bit addresses and sizes that CUDA 3.2 replaced": (
        r"cu(Memcpy\w+|Memset\w+|MemAlloc(Host|Pitch)?|MemFree|Array(3D)?Create)_v(2000|3000)$"
    ),
    "only answers a question": (
        r"cu(Mem|Array|MipmappedArray|Stream|Graph|Ctx)\w*Get[A-Z]|cuStreamIsCapturing"
        r"|cuGraph(DebugDotPrint|NodeFindInClone)|cuThreadExchangeStreamCaptureMode"
    ),
    "builds a graph, whose nodes are read when it is instantiated": (
        r"cuGraph(Add|Remove|Create|Clone|Destroy|ConditionalHandle|(Retain|Release)UserObject)"
        r"|cuGraph(?!Exec)\w*Node(Set(Params|Attribute|Event)|CopyAttributes)"
        r"|cuStreamUpdateCaptureDependencies"
    ),
    "edits a node of a type that is not counted": (
        r"cuGraphExec(BatchMemOp|Event\w+|ExternalSemaphores\w+|Host)NodeSet"
    ),
    "prepares a graph and runs none of it": r"cuGraphUpload",
    "runs on the host": r"cuLaunchHostFunc|cuStreamAddCallback",
    "orders a stream's work, and the host does not wait": (
        r"cuStream(WaitEvent|WaitValue|WriteValue|BatchMemOp)"
    ),
    "sets properties": (
        r"cuStream(SetAttribute|CopyAttributes)|cuMem(Pool)?Set(Access|Attribute|MemPool)"
    ),
    "reserves addresses or a pool's room, and gives out no memory": (
        r"cuMemAddress(Reserve|Free)|cuMemPool(Create|Destroy|TrimTo)"
    ),
    "shares memory that its maker has counted": (r"cuMem(Pool)?(Export|Import)|cuMemMapArrayAsync"),
    "steers page migration, which moves an unknown number of bytes": (
        r"cuMem(Advise|Prefetch|Discard)|cuStreamAttachMemAsync"
    ),
    "is no copy, and only the device learns how much it writes": r"cuMemBatchDecompressAsync",
    "reaches a fabric's endpoints, which are in no direction that we report": r"cuFabricCpyBatch",
}


def excused(entry_point):
    return any(re.match(pattern, entry_point) for pattern in EXCUSES.values())


@needs_headers
def test_every_entry_point_that_does_work_is_wrapped_or_excused():
    declared = set(
        re.findall(r"\*\s*PFN_(cu\w+_v\d+\w*)\)", (INCLUDE / "cudaTypedefs.h").read_text())
    )
    rows = rows_of("entry_points.h")
    assert {row.versioned for row in rows if row.since <= VERSION} <= declared
    # A new version of anything that is wrapped matters, whatever its family.
    names = "|".join(f"{row.name}_v" for row in rows)
    wanted = {each for each in declared if re.match(f"{FAMILIES}|{names}", each)}
    missing = wanted - {row.versioned for row in rows}
    assert sorted(each for each in missing if not excused(each)) == []


def test_no_excuse_covers_what_is_wrapped():
    assert [row.versioned for row in rows_of("entry_points.h") if excused(row.versioned)] == []
