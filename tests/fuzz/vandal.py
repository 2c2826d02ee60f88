"""Changes that know a segment's fields."""

import os
from urllib.parse import quote

from telemetry.native_hook.bindings import ffi
from tests.fuzz.mutation import TEXTS, mutate_bytes, odd_number

MEANINGFUL_KEYS = [
    *("gputap.rank", "gputap.job.id", "process.pid", "host.name", "service.name", "hw.id"),
    *("service.namespace", "k8s.pod.name", "k8s.namespace.name", "job", "le", "__name__", "é"),
]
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

    def disguise(self, rng, file):
        """As some rank of one job, which may claim attributes that gputap gives a meaning to."""
        claim = f"{rng.choice(MEANINGFUL_KEYS)}={quote(rng.choice(TEXTS))}"
        text = f"RANK={rng.randrange(4)}\0SLURM_JOB_ID=7\0OTEL_RESOURCE_ATTRIBUTES={claim}\0"
        string = self._string(rng, file, text.encode()).to_bytes(8, "little")
        os.pwrite(file, string, ffi.offsetof("struct gt_header", "environment"))

    def _inflate(self, rng, file):
        """A field in every entry, so that their sum overflows."""
        fields = rng.choice(self._tables)
        chosen, byte = rng.choice(fields)[0], rng.choice([b"\xff", b"\x7f"])
        for name, offset, size in fields:
            if name == chosen:
                os.pwrite(file, byte * size, offset)

    def _odd_string(self, rng, file, old):
        before = os.pread(file, old % 4096, self._strings[0] + (old >> 32))
        text = rng.choice([mutate_bytes(rng, before), rng.choice(TEXTS).encode()])
        return self._string(rng, file, text)

    def _string(self, rng, file, text):
        start, capacity = self._strings
        text, place = text[: capacity // 4], rng.randrange(capacity // 2, capacity * 3 // 4)
        os.pwrite(file, text, start + place)
        return place << 32 | len(text)
