"""What a process and all its descendants use, as Linux counts it."""

import os
import time
from array import array
from contextlib import suppress
from functools import lru_cache
from mmap import PAGESIZE
from pathlib import Path
from typing import NamedTuple

_PRESENT_AND_A_FILES = 1 << 63 | 1 << 61  # In an entry of /proc/PID/pagemap.


class Memory(NamedTuple):
    mib: float  # Resident. A page that several of them share counts once, as in a container.
    summed_mib: float  # As `ps` would give it, with that page once for each.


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


def _resident_kib(pid):
    """Its own, and that of mapped files. Those on tmpfs, such as segments, are in neither."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return tuple(int(status[kind].split()[0]) for kind in ("RssAnon", "RssFile"))


def _file_pages(pid):
    """The pages of files that it has resident, each as its file and its place there."""
    pages = set()
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, permissions, offset, device, inode, *_ = line.split()
            if inode == "0" or permissions.endswith("s"):
                continue
            first, end = (int(address, 16) // PAGESIZE for address in addresses.split("-"))
            entries = array("Q", os.pread(pagemap.fileno(), 8 * (end - first), 8 * first))
            pages.update(
                (device, inode, page)
                for page, entry in enumerate(entries, int(offset, 16) // PAGESIZE)
                if entry & _PRESENT_AND_A_FILES == _PRESENT_AND_A_FILES
            )
    return pages


@lru_cache(maxsize=16)
def _counted_again_kib(*members):
    """Each is a PID and how much of files it has resident, so that a change is seen."""
    every = []
    for pid, _ in members:
        with suppress(OSError):
            every += _file_pages(pid)
    return (len(every) - len(set(every))) * PAGESIZE // 1024


def cpu_s(pid):
    return _total(_cpu_s, pid)


def memory(pid):
    resident = {}
    for member in _family(pid):
        with suppress(OSError, KeyError):
            # Until its exec, a new child shows its parent's memory as its own.
            if member == pid or _command(member) != _command(pid):
                resident[member] = _resident_kib(member)
    summed_kib = sum(map(sum, resident.values()))
    again_kib = _counted_again_kib(*((member, kib) for member, (_, kib) in resident.items()))
    return Memory((summed_kib - again_kib) / 1024, summed_kib / 1024)


def _command(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def open_files(pid):
    return _total(lambda member: len(os.listdir(f"/proc/{member}/fd")), pid)
