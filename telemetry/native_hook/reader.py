"""The native reader, one call a batch."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from telemetry.errors import SegmentError
from telemetry.events import Event, Level
from telemetry.native_hook import vocabulary as words
from telemetry.native_hook.bindings import c, ffi, last_os_error, reader_library
from telemetry.native_hook.readings import (
    Identity,
    Reading,
    Start,
)
from telemetry.native_hook.records import OpLabel, events_of
from telemetry.native_hook.translator import Translator

# See `gt_reading`.
Depth = Literal["totals", "metrics", "slowest", "all"]

_native = reader_library()
_uncleared = ffi.new_allocator(should_clear_after_alloc=False)


class SegmentReader:
    """Raises SegmentError if `file` is not a segment. `path` is only for messages."""

    def __init__(self, file: int, path: str, depth: Depth) -> None:
        refusal, version = ffi.new("enum gt_refusal *"), ffi.new("uint32_t *")
        reading = getattr(_native, f"GT_READ_{depth.upper()}")
        self.handle = _native.gt_reader_open(file, reading, refusal, version)
        if not self.handle:
            raise _refused(path, refusal[0], version[0])
        self.start = Start(
            size=_native.gt_reader_header(self.handle).size,
            taken=_native.gt_reader_taken_before(self.handle),
            lineage=_native.gt_reader_lineage(self.handle),
        )
        self._path = path
        self._translator = Translator(self.handle)
        self._harvest: Any = None

    def close(self) -> None:
        _native.gt_reader_close(self.handle)
        self.handle = self._harvest = ffi.NULL

    def hollow(self, file: int) -> None:
        """See `gt_reader_hollow`."""
        _native.gt_reader_hollow(self.handle, file)

    def request_level(self, level: Level | None, until_ns: int = 0, *, cupti: bool = False) -> None:
        """None returns the process to its own level, as does the boot clock's `until_ns`."""
        code = words.code_of(level, words.LEVELS) if level else 0
        _native.gt_reader_request_level(self.handle, until_ns // 1_000_000 << 8 | code, cupti)

    def request_call(self, number: int) -> None:
        """The hook calls whenever it finds a number other than the last, and other than 0."""
        _native.gt_reader_request_call(self.handle, number)

    def request_budget(self, overhead_budget: float | None) -> None:
        _native.gt_reader_request_budget(self.handle, round((overhead_budget or 0) * 1e6))

    def fold_exponential(self) -> None:
        """Gives histograms their exponential buckets too. Call it before the first drain."""
        if not _native.gt_reader_fold_exponential(self.handle):
            raise MemoryError

    def start_tape(self) -> None:
        """Call it before the first drain."""
        _native.gt_reader_start_tape(self.handle)

    def take_tape(self) -> tuple[bytes, int]:
        """Every valid record up to the last `read`, and how many more found no room."""
        if not (harvest := self._harvest):
            return b"", 0
        size = harvest.taped_count * ffi.sizeof("struct gt_record")
        taken = ffi.buffer(harvest.taped, size)[:], harvest.not_taped
        _native.gt_reader_drop_tape(self.handle)
        return taken

    def keep_recent(self, capacity: int) -> None:
        """If memory has run out, it keeps as many as before."""
        _native.gt_reader_keep_recent(self.handle, capacity)

    def recent(self, most: int) -> tuple[bytes, bool]:
        """The latest records, and whether there were older ones."""
        records = _uncleared("struct gt_record[]", most)
        copy = _native.gt_reader_copy_recent(self.handle, records, most)
        size = copy.count * ffi.sizeof("struct gt_record")
        return ffi.buffer(records, size)[:], copy.has_forgotten

    def begin_lineage(self) -> None:
        _native.gt_reader_begin_lineage(self.handle)

    def resume_busy(self, device: int, busy_ns: int, last_begin_ns: int, last_end_ns: int) -> None:
        instants = (ns % 2**64 for ns in (busy_ns, last_begin_ns, last_end_ns))
        _native.gt_reader_resume_busy(self.handle, device, *instants)

    @property
    def op_count_at_start(self) -> int:
        header = _native.gt_reader_header(self.handle)
        return int(min(header.op_count, header.layout.ops.capacity))

    def identity(self) -> Identity:
        return self._translator.identity()

    def drain(self) -> bool:
        """Fold records for a moment. Returns whether that was all of them."""
        caught_up: bool = _native.gt_reader_drain(self.handle).caught_up
        return caught_up

    def has_news(self) -> bool:
        """Since the last `read`."""
        return bool(_native.gt_reader_has_news(self.handle))

    def read(self) -> Reading:
        """Report what has been folded. Raises SegmentError once the file has been truncated."""
        harvest = self._harvest = _native.gt_reader_harvest(self.handle)
        if not harvest:
            raise SegmentError(f"{self._path} was truncated, so its process is no longer followed")
        return self._translator.reading(harvest)

    def events(
        self, ops: Mapping[int, OpLabel], device_ids: Sequence[str], to_unix_ns: int
    ) -> list[Event]:
        """The records that the last `read` kept."""
        if not self._harvest.record_count:
            return []
        return events_of(self._harvest, ops, device_ids, to_unix_ns)


class Pump:
    """Keeps its readers' rings drained while `run` blocks a thread."""

    def __init__(self) -> None:
        self._handle = ffi.gc(_native.gt_pump_new(), _native.gt_pump_free)
        if not self._handle:
            raise MemoryError

    def run(self) -> None:
        _native.gt_pump_run(self._handle)

    def stop(self) -> None:
        _native.gt_pump_stop(self._handle)

    def add(self, reader: SegmentReader, guest: int = 0) -> None:
        _native.gt_pump_add(self._handle, reader.handle, guest)

    def remove(self, reader: SegmentReader) -> None:
        _native.gt_pump_remove(self._handle, reader.handle)


def _refused(path: str, refusal: int, version: int) -> Exception:
    if refusal == _native.GT_SYSTEM_ERROR:
        return last_os_error()
    if refusal == _native.GT_OTHER_VERSION:
        return SegmentError(
            f"{path} has segment format {version}, but this release reads {c.GT_ABI_VERSION}; "
            "upgrade the collector to the release of the workload's hook"
        )
    what = "is not a segment" if refusal == _native.GT_NOT_A_SEGMENT else "is damaged"
    return SegmentError(f"{path} {what}, so it is ignored; remove it")
