"""A cap under which input that is past a limit must be refused."""

import resource
import time
from contextlib import contextmanager
from pathlib import Path

MIB = 1 << 20


@contextmanager
def capped(mib=64):
    """To so much more address space than this process has, and to 5 s of its own CPU time."""
    before, began_s = resource.getrlimit(resource.RLIMIT_AS), time.process_time()
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + mib * MIB, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    assert time.process_time() - began_s < 5
