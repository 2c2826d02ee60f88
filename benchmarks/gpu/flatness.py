"""Whether memory grows with the number of launches.

The driver tells only what is free on the whole device. So the first reading is taken before any
other program starts, and the last after they have all ended.
"""

import time
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.gpu import toolkit
from benchmarks.gpu.hook import Hook, ops_of
from benchmarks.gpu.rig import ProgramError

MIB = 1 << 20
ALLOWANCE = 4 * MIB  # One byte a launch would be seven times this.
_WARM_UP = 1_000_000
_STAGES = 10
_RUNS = {
    "One at a time, at `light`": ("light", 0),
    "Graphs of 200, at `full` with CUPTI": ("full", 200),
}


def _resident_bytes(rig, pid):
    """Without the segment, which has a fixed size but is touched only as the ring advances."""
    total, counts = 0, True
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        key, *rest = line.split()
        if not key.endswith(":"):
            counts = str(rig.directory) not in line
        elif key == "Rss:" and counts:
            total += int(rest[0]) * 1024
    return total


def _launch(program, count, timeout=60):
    """Returns the device's free bytes afterwards."""
    program.tell(count)
    return program.answer(timeout)


class Flatness:
    def __init__(self, rig, launches):
        launcher = toolkit.build_launcher(rig)
        self._rig, self._stage = rig, -(-launches // _STAGES)
        self.programs = {
            what: rig.start(what, [launcher, nodes], level)
            for what, (level, nodes) in _RUNS.items()
        }
        for program in self.programs.values():
            _launch(program, _WARM_UP)
        self._free_before = self._free_bytes()
        self._resident = {
            what: [_resident_bytes(rig, program.pid)] for what, program in self.programs.items()
        }

    def _free_bytes(self):
        return _launch(next(iter(self.programs.values())), 0)

    def _run(self, what):
        program, started = self.programs[what], time.monotonic()
        deadline = started + self._rig.patience_s
        for _ in range(_STAGES):
            _launch(program, self._stage, max(1, deadline - time.monotonic()))
            self._resident[what].append(_resident_bytes(self._rig, program.pid))
        with closing(Hook(self._rig, program)) as hook:
            if _RUNS[what][0] == "full":
                hook.require_cupti()
            counted = sum(op.launches for op in ops_of(hook.read()) if op.kind == "kernel")
        return what, counted - _WARM_UP, time.monotonic() - started

    def _host_row(self, report, what, counted, seconds):
        resident = report.raw[f"flatness {what}"] = self._resident[what]
        is_flat = max(resident) - resident[0] <= ALLOWANCE and counted == self._stage * _STAGES
        sizes = resident[0], resident[_STAGES // 2], resident[-1]
        return (
            what,
            f"{counted:,}",
            f"{seconds:.0f} s",
            *(f"{size / MIB:.1f} MiB" for size in sizes),
            f"{ALLOWANCE // MIB} MiB: {report.verdict(is_flat)}",
        )

    def measure_host(self, report):
        results = report.side_by_side({what: partial(self._run, what) for what in _RUNS})
        headings = "Launches counted", "In", "Before", "Halfway", "After", "Growth allowed"
        report.table(("Host memory", *headings), [self._host_row(report, *row) for row in results])

    def measure_device(self, report):
        if any(program.process.poll() is not None for program in self.programs.values()):
            raise ProgramError("a launcher has ended, so the device's memory tells nothing")
        time.sleep(1)  # For the driver to take back what the others held.
        grown = self._free_before - self._free_bytes()
        report.raw["flatness device"] = grown
        target = f"{ALLOWANCE // MIB} MiB: {report.verdict(abs(grown) <= ALLOWANCE)}"
        row = "Both of those", f"{grown / MIB:+.1f} MiB", target
        report.table(("Device memory", "Growth", "Allowed"), [row])
        for program in self.programs.values():
            program.finish()
