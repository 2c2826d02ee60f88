"""A program's hook, through its segment. The ring is left to the collector."""

import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.gpu.rig import ProgramError
from telemetry.collector.clock import boot_ns
from telemetry.collector.live import live_processes
from telemetry.collector.segment_file import SegmentFile
from telemetry.native_hook.control import FOR_EVER_NS

HEARTBEAT_S = 0.1
_PATIENCE_S = 10


class Op(NamedTuple):
    kind: str
    name: bytes  # Mangled.
    direction: str | None
    in_graph: bool
    launches: int
    bytes: int
    timed: int


@dataclass
class Tally:
    launches: int = 0
    timed: int = 0

    @property
    def share(self):
        return self.timed / self.launches


def ops_of(reading):
    counts = {op.number: op for op in reading.ops}
    return [
        Op(op.kind, op.name, op.direction, op.in_graph, each.launches, each.bytes, each.promised)
        for op in reading.new_ops
        for each in [counts[op.number]]
    ]


class Hook:
    def __init__(self, rig, program):
        self.program = program
        found = [each for each in live_processes(rig.directory) if each.pid == program.pid]
        if not found:
            raise program.failure("is not traced")
        self.path = found[0].segment
        self._segment = SegmentFile(self.path, "metrics")

    def close(self):
        self._segment.close()

    def read(self):
        with closing(SegmentFile(self.path, "totals")) as segment:
            return segment.reader.read()

    def require_cupti(self):
        """A process that was started at `full` falls back on events with only a note."""
        notes = self.read().notes
        if not any(note.startswith(b"CUPTI is loaded") for note in notes):
            raise ProgramError(f"{self.program.name} does not use CUPTI: {notes}")

    def launches_and_timed(self):
        """Of kernels and whole graphs."""
        ops = [op for op in ops_of(self.read()) if op.kind in ("kernel", "graph")]
        own = [op for op in ops if not op.in_graph]
        return sum(op.launches for op in own), sum(op.timed for op in own)

    @contextmanager
    def tally(self):
        """Of the launches within the block, known once it ends."""
        tally, (launches, timed) = Tally(), self.launches_and_timed()
        yield tally
        tally.launches, tally.timed = self.launches_and_timed()
        tally.launches -= launches
        tally.timed -= timed

    def threads_cpu_s(self):
        threads = Path(f"/proc/{self.program.pid}/task").iterdir()
        ours = [each for each in threads if (each / "comm").read_text().startswith("gputap")]
        return sum(int((each / "schedstat").read_text().split()[0]) for each in ours) / 1e9

    def request_budget(self, budget):
        self._segment.reader.request_budget(budget)

    def switch(self, level):
        """Returns the boot time of the heartbeat at which the hook took the level."""
        self._segment.reader.request_level(level, FOR_EVER_NS)
        asked_ns, deadline = boot_ns(), time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline and self.program.process.poll() is None:
            control = self._segment.control()
            if control.heartbeat_ns > asked_ns and control.level == level:
                return control.heartbeat_ns
            time.sleep(0.003)
        status = self.program.process.poll()
        raise self.program.failure(
            f"did not go to {level}" if status is None else f"ended early, with status {status}"
        )
