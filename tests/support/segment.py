"""A segment whose every byte a test controls: it plays the hook, honest or not."""

import fcntl
import mmap
import os
import uuid

import trio

from telemetry.collector.clock import boot_ns
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.segment_file import SegmentFile
from telemetry.names.demangler import Demangler
from telemetry.native_hook.bindings import c, ffi

SECOND = 10**9


class HandMadeSegment:
    """Of a live process, with one GPU, that began ten seconds ago."""

    def __init__(self, directory, *, lanes=2, lane_records=64, environment=b"", pid=1234):
        tables = {
            "devices": ("struct gt_device", 4),
            "ops": ("struct gt_op", 128),
            "queues": ("struct gt_queue", 4),
            "counters": ("struct gt_counter", 64),
            "parents": ("struct gt_parent", 4),
            "strings": ("char", 65536),
            "lanes": ("struct gt_lane", lanes),
            "read_positions": ("uint64_t", lanes),
            "records": ("struct gt_record", lanes * lane_records),
        }
        offsets, size = {}, ffi.sizeof("struct gt_header")
        for name, (entry, capacity) in tables.items():
            offsets[name] = size
            size += -(-ffi.sizeof(entry) * capacity // 64) * 64

        instance_id = uuid.uuid4()
        self.path = directory / str(os.geteuid()) / f"{instance_id.hex}.seg"
        self.path.parent.mkdir(exist_ok=True)
        unfinished = self.path.with_suffix(".new")
        self._file = unfinished.open("w+b")
        os.posix_fallocate(self._file.fileno(), 0, size)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self.memory = mmap.mmap(self._file.fileno(), size)
        base = int(ffi.cast("uintptr_t", ffi.from_buffer(self.memory)))
        self.header = header = ffi.cast("struct gt_header *", base)
        for name, (entry, capacity) in tables.items():
            setattr(header.layout, name, (offsets[name], capacity))
            setattr(self, name, ffi.cast(f"{entry} *", base + offsets[name]))
        self._lane_records, self._strings_used = lane_records, 0

        header.magic, header.abi_version, header.size = c.GT_MAGIC, c.GT_ABI_VERSION, size
        header.instance_id, header.pid = list(instance_id.bytes), pid
        self.started_ns = header.started_ns = boot_ns() - 10 * SECOND
        header.heartbeat_ns, header.level = boot_ns(), c.GT_LEVEL_FULL
        header.executable, header.host = self.string(b"train"), self.string(b"node-1")
        header.environment = self.string(environment)
        self.devices[1].uuid = self.string(b"GPU-a")
        header.device_count = 2
        unfinished.rename(self.path)

    def string(self, text):
        ffi.memmove(self.strings + self._strings_used, text, len(text))
        self._strings_used += len(text)
        return (self._strings_used - len(text)) << 32 | len(text)

    def add_op(self, name, kind=c.GT_OP_KERNEL, **fields):
        index = self.header.op_count
        self.ops[index] = {"name": self.string(name), "kind": kind, "device": 1, **fields}
        self.header.op_count += 1
        return index

    def add_counter(self, op, name, samples, total):
        counter = self.counters + self.header.counter_count
        counter[0] = {"name": self.string(name), "op": op, "sequence": 2 * samples, "sum": total}
        self.header.counter_count += 1
        return counter

    def stall(self, suspects, since_ns=0, *, queue=1, count=None):
        """Makes a queue stand still, since that long after the process's start."""
        self.queues[queue] = {
            "id": queue,
            "device": 1,
            "oldest_ns": self.started_ns + since_ns,
            "suspects": suspects,
            "suspect_count": len(suspects) if count is None else count,
        }
        self.header.queue_count = max(self.header.queue_count, queue + 1)

    def write(self, lane=0, **fields):
        position = self.lanes[lane].head >> 1
        self.records[lane * self._lane_records + position % self._lane_records] = fields
        self.lanes[lane].head += 2

    def launch(self, op, begin_ns, end_ns, *, weight=1, lane=0, dispatch_ns=None):
        """Counts `weight` launches and times one. Times are from the process's start."""
        begin_ns, end_ns = ((self.started_ns + ns) % 2**64 for ns in (begin_ns, end_ns))
        dispatch_ns = 0 if dispatch_ns is None else self.started_ns + dispatch_ns
        self.ops[op].launches += weight
        self.ops[op].promised += 1
        detail = {"op": op, "weight": weight, "dispatch_ns": dispatch_ns}
        self.write(lane, type=c.GT_RECORD_LAUNCH, begin_ns=begin_ns, end_ns=end_ns, launch=detail)

    def die(self):
        fcntl.flock(self._file, fcntl.LOCK_UN)

    def close(self):
        self.memory.close()
        self._file.close()


class Follower:
    """The collector's view of one segment, a batch at a time."""

    def __init__(self, path, depth="all", surroundings=None):
        self.file = SegmentFile(path, depth)
        self.totals = ProcessTotals(
            self.file.reader, self.file.uid, surroundings or {}, Demangler()
        )

    def batch(self):
        return trio.run(lambda: self.totals.next_batch(ended=not self.file.is_alive()))

    def gpu(self):
        return self.batch().devices[-1]

    def close(self):
        self.file.close()
