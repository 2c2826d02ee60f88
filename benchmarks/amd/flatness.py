"""Whether memory and signals grow with dispatches, as signals and queues come and go."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.amd.contenders import Contender
from benchmarks.results import print_heading, print_row, verdict
from telemetry.native_hook import library_path
from tests.support.tracing import Tracer

KIB = 1024
# The hook's pool of signals grows to the most that were ever uncollected, which varies.
SLACK = {"resident_bytes": 2048 * KIB, "heap_bytes": 1024 * KIB, "signals": 4096}


@dataclass
class Usage:
    dispatches: int
    resident_bytes: int
    heap_bytes: int
    signals: int


def resident_bytes(pid, directory):
    """Without the segment, whose size is fixed, but whose pages count only once they are used."""
    mappings = re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text())
    others = (mapping for mapping in mappings if str(directory) not in mapping)
    return sum(int(re.search(r"^Rss: +(\d+)", mapping, re.M)[1]) for mapping in others) * KIB


def usages(client, counter, tools, marks):
    """For each tool, its client's usage after each number of dispatches in `marks`."""
    libraries = [f"{counter} {library_path('hsa') if tool.level else ''}" for tool in tools]
    found = [[] for _ in tools]
    with Tracer(depth="slowest") as tracer:
        contenders = [
            Contender(tracer, client, tool, HSA_TOOLS_LIB=loaded.strip())
            for tool, loaded in zip(tools, libraries, strict=True)
        ]
        for mark in marks:
            for contender in contenders:
                contender.ask("churn", mark)
            for contender, each in zip(contenders, found, strict=True):
                answer = contender.answer()
                resident = resident_bytes(contender.process.pid, tracer.directory)
                each.append(Usage(resident_bytes=resident, **answer))
        for contender, each in zip(contenders, found, strict=True):
            counted = sum(work.launches for work in contender.finish())
            assert counted == (each[-1].dispatches if contender.tool.level else 0), (
                f"{contender.tool.name}: {counted} counted"
            )
    return found


def what_grew(early, late):
    growth = {name: getattr(late, name) - getattr(early, name) for name in SLACK}
    return {name: amount for name, amount in growth.items() if amount > SLACK[name]}


def measure(client, counter, tools, dispatches):
    """Prints a table, and returns whether everything was flat."""
    marks = dispatches // 10, dispatches
    found = usages(client, counter, tools, marks)
    title = f"From {marks[0]:,} to {marks[1]:,} dispatches"
    print_heading(title, "Resident, KiB", "Heap, KiB", "Live signals", "Flat")
    for tool, (early, late) in zip(tools, found, strict=True):
        print_row(
            tool.name,
            f"{early.resident_bytes // KIB:,} to {late.resident_bytes // KIB:,}",
            f"{early.heap_bytes // KIB:,} to {late.heap_bytes // KIB:,}",
            f"{early.signals:,} to {late.signals:,}",
            verdict(not what_grew(early, late)),
        )
    return not any(what_grew(*each) for each in found)
