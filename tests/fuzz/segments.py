"""Sound segments to start from."""

import fcntl
import gzip
import os
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from telemetry.native_hook.bindings import c, ffi
from tests.support.commands import synthetic_program
from tests.support.segment import HandMadeSegment

FIXTURES = Path(__file__).parents[1] / "fixtures"

_ENVIRONMENT = {
    "OTEL_RESOURCE_ATTRIBUTES": "team=a%20b,k8s.pod.name=p",
    "OTEL_SERVICE_NAME": "train",
    "TRACEPARENT": f"00-{'1' * 32}-{'2' * 16}-01",
    "RANK": "1",
    "SLURM_JOB_ID": "7",
}
_EVERYTHING = """
from telemetry.native_hook import synth_trouble
gpu.set_capacity(1 << 30)
for name in (b"_ZN1aIiE1bEv", b"ncclDevKernel_AllReduce"):
    launch(2, name, 2_000_000)
now = boot_ns()
for op in (gpu.op(b"1", "graph"), gpu.copy_op("host_to_device", 64, pageable=True)):
    gpu.launch(op, queue, now - 900, now - 500, now, 64)
gpu.waited(1000)
gpu.allocate(4096, 1 << 20)
gpu.allocate(8192, 64, "pinned")
gpu.allocate(0, 1 << 40, error="out_of_memory")
gpu.free(8192)
gpu.close_queue(gpu.open_queue())
synth_trouble.begin(gpu.op(b"stuck"), queue)
synth_trouble.stand_still(queue, 0.01)
synth_trouble.fault(queue, "ERROR", "a cause", "some advice")
other = SyntheticGpu.start(1)
other.allocate(1 << 20, 64)
other.launch(other.op(b"k"), other.open_queue(), now - 9, now - 5, now)
os._exit(0)
"""


def segments_in(directory):
    return sorted(directory.glob("*/*.seg"))


def produced(directory):
    settings = {"GPUTAP_DIR": str(directory), "GPUTAP_LEVEL": "full", "GPUTAP_SEGMENT_MIB": "1"}
    environment = os.environ | _ENVIRONMENT | settings
    subprocess.run(synthetic_program(_EVERYTHING), env=environment, check=True)
    (path,) = segments_in(directory)
    return path.read_bytes()


def hand_made(directory):
    """Has what only the vendors' hooks write: counters, fills and parents."""
    with closing(HandMadeSegment(directory, lane_records=2048)) as segment:
        segment.header.source = segment.string(b"cuda")
        kernel, fill = segment.add_op(b"k"), segment.add_op(b"", c.GT_OP_FILL)
        node = segment.add_op(b"node", flags=c.GT_OP_IN_GRAPH)
        for n, op in enumerate([kernel, kernel, fill, node]):
            segment.launch(op, n * 10**7, n * 10**7 + 10**6, weight=1 + n, dispatch_ns=n)
        segment.parents[1] = {"trace_id": [1, 2], "span_id": 3, "number": 1, "launches": 1}
        segment.records[0].launch.parent = 1 | c.GT_FAVOURED
        segment.add_counter(kernel, b"WAVES", 2, 64)
        for n in range(18):
            segment.add_op(b"nccl%d" % n, launches=1, device=n % 2)
        segment.stall([kernel, fill])
        return segment.path.read_bytes()


def of_earlier_releases():
    return [gzip.decompress(path.read_bytes()) for path in sorted(FIXTURES.glob("*.seg.gz"))]


@contextmanager
def still_running(directory):
    """Yields its segments' files. A process ends when its file is closed or unlocked."""
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("r+b")) for path in segments_in(directory)]
        for file in files:
            fcntl.flock(file, fcntl.LOCK_EX)
        yield files


def planted(directory, segments):
    folder, at = directory / str(os.geteuid()), ffi.offsetof("struct gt_header", "instance_id")
    folder.mkdir()
    for number, contents in enumerate(segments):
        identity = bytes([1 + number]) * 16
        (folder / f"{identity.hex()}.seg").write_bytes(
            contents[:at] + identity + contents[at + 16 :]
        )
    return still_running(directory)
