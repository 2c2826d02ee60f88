"""What a process and all its descendants use, as Linux counts it."""

import os
import time
from contextlib import suppress
from pathlib import Path


def _family(pid):
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                yield from _family(int(child))


def _total(measure, pid):
    total = 0
    for member in _family(pid):
        with suppress(OSError, KeyError):  # It has just ended.
            total += measure(member)
    return total


def _cpu_s(pid):
    # The id that clock_getcpuclockid gives. That clock is exact, whereas /proc counts in ticks.
    own_s = time.clock_gettime(~pid << 3 | 2)
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ended_children_ticks = int(fields[13]) + int(fields[14])
    return own_s + ended_children_ticks / os.sysconf("SC_CLK_TCK")


def _memory_mib(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return sum(int(status[kind].split()[0]) for kind in ("RssAnon", "RssFile")) / 1024


def cpu_s(pid):
    return _total(_cpu_s, pid)


def memory_mib(pid):
    """Resident, but for the segments on tmpfs. A library that two of them share counts twice."""
    return _total(_memory_mib, pid)


def open_files(pid):
    return _total(lambda member: len(os.listdir(f"/proc/{member}/fd")), pid)
