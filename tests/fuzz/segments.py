"""Sound segments to start from, and changes that know a segment's fields."""

import fcntl
import gzip
import os
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from telemetry.native_hook.bindings import c, ffi
from tests.fuzz.mutation import TEXTS, mutate_bytes, odd_number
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
_TABLES = {
    "devices": "gt_device",
    "ops": "gt_op",
    "queues": "gt_queue",
    "lanes": "gt_lane",
    "records": "gt_record",
    "counters": "gt_counter",
    "shortages": "gt_shortage",
    "standstills": "gt_standstill",
    "faults": "gt_fault",
    "parents": "gt_parent",
}
_STRINGS = {
    *("source", "executable", "host", "environment", "reason", "notes"),
    *("uuid", "model", "name", "error", "cause", "advice"),
}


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
    with closing(HandMadeSegment(directory, lane_records=1024)) as segment:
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


def _fields(kind, offset, name=""):
    if kind.kind == "array":
        for n in range(min(kind.length, 3)):
            yield from _fields(kind.item, offset + n * ffi.sizeof(kind.item), name)
    elif kind.kind in ("struct", "union"):
        for name, field in kind.fields:
            if name not in ("reserved", "spare"):
                yield from _fields(field.type, offset + field.offset, name)
    else:
        yield name, offset, ffi.sizeof(kind)


class Vandal:
    """Changes the fields of the entries that a segment has in use."""

    def __init__(self, contents):
        self.contents = contents
        layout = ffi.from_buffer("struct gt_header *", contents).layout
        self._strings = layout.strings.offset, layout.strings.capacity
        # A change before this only gets it refused, and libFuzzer makes those.
        first = ffi.offsetof("struct gt_header", "started_ns")
        header = [each for each in _fields(ffi.typeof("struct gt_header"), 0) if each[1] >= first]
        self._tables = [header, [field for field in header if field[0] in _STRINGS]]
        for name, entry in _TABLES.items():
            table, kind = getattr(layout, name), ffi.typeof(f"struct {entry}")
            size = ffi.sizeof(kind)
            starts = range(table.offset, table.offset + table.capacity * size, size)
            used = [start for start in starts if contents[start : start + size] != bytes(size)]
            if used:
                self._tables.append([field for start in used for field in _fields(kind, start)])

    def damage(self, rng, file):
        if rng.random() < 0.4:
            self._inflate(rng, file)
        for _ in range(rng.choice([1, 3, 10, 30])):
            name, offset, size = rng.choice(rng.choice(self._tables))
            old = int.from_bytes(os.pread(file, size, offset), "little")
            is_text = name in _STRINGS and rng.random() < 0.8
            new = self._odd_string(rng, file, old) if is_text else odd_number(rng, old)
            os.pwrite(file, (new % 256**size).to_bytes(size, "little"), offset)

    def _inflate(self, rng, file):
        """A field in every entry, so that their sum overflows."""
        fields = rng.choice(self._tables)
        chosen, byte = rng.choice(fields)[0], rng.choice([b"\xff", b"\x7f"])
        for name, offset, size in fields:
            if name == chosen:
                os.pwrite(file, byte * size, offset)

    def _odd_string(self, rng, file, old):
        start, capacity = self._strings
        before = os.pread(file, old % 4096, start + (old >> 32))
        text = rng.choice([mutate_bytes(rng, before), rng.choice(TEXTS).encode()])[: capacity // 4]
        place = rng.randrange(capacity // 2, capacity * 3 // 4)
        os.pwrite(file, text, start + place)
        return place << 32 | len(text)
