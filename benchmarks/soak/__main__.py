"""Half an hour of processes that come, go and are killed, with a backend that flaps.

For the first third the collector is killed or stopped again and again. Then one collector runs to
the end, so that a leak has time to show. Exits with 1 unless the sums are exact and it stays flat.
"""

import random
import signal
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

import trio

from benchmarks.collector import usage
from benchmarks.results import print_heading, print_row, verdict
from benchmarks.soak.backend import Flapping
from benchmarks.soak.jobs import Jobs
from tests.delivery.drill import BEFORE_SPANS, Drill, totals

JOBS_AT_ONCE = 6
# From the second quarter of the last collector's life to the fourth. The first fills its caches.
MOST_GROWTH_MIB, MOST_GROWTH_IN_FILES = 3, 3


async def restart_until(drill, deadline):
    restarts = 0
    while trio.current_time() < deadline:
        async with drill.collecting(drill.chance.choice([signal.SIGKILL, signal.SIGTERM])):
            await trio.sleep(drill.chance.uniform(0, drill.chance.choice([3, 30])))
        await trio.sleep(drill.chance.uniform(0, 3))
        restarts += 1
    return restarts


async def watch_until(drill, deadline):
    """The collector's memory and open files, once a second."""
    readings = []
    async with drill.collecting(signal.SIGTERM) as collector:
        while trio.current_time() < deadline:
            await trio.sleep(1)
            readings.append((usage.memory(collector.pid).mib, usage.open_files(collector.pid)))
    return readings


def report_sums(drill, backend):
    sums = totals(backend.metric_bodies)
    never_spans = sum(sums["events.lost", cause] for cause in (*BEFORE_SPANS, "unfinished"))
    delivered, roots = len(backend.span_ids), sums["traces.produced"]
    rows = [
        ("Kernels launched", drill.kernels, "counted at the backend", sums["launches"]),
        ("Distinct spans at the backend", delivered, "counted as sent", sums["spans.sent"]),
        (
            "Events and roots produced",
            drill.events + roots,
            "distinct spans, and counted as lost",
            delivered + sums["spans.lost"] + never_spans,
        ),
    ]
    print_heading("What", "Count", "Should equal", "Count", "Exact")
    for what, ours, other, theirs in rows:
        print_row(what, f"{ours:,}", other, f"{theirs:,}", verdict(ours == theirs))
    print(f"\nArrived again: {backend.arrivals - delivered:,} spans. Lost: {never_spans:,} events")
    print(f"before they were spans, and {sums['spans.lost']:,} spans.")
    return all(ours == theirs for _, ours, _, theirs in rows)


def report_flatness(readings):
    print_heading("Quarter", "MiB, median", "Most", "Open files, median", "Most")
    medians, size = [], len(readings) // 4
    for quarter in range(4):
        memory, files = zip(*readings[quarter * size : (quarter + 1) * size], strict=True)
        medians.append((median(memory), median(files)))
        figures = f"{median(memory):.1f}", f"{max(memory):.1f}", f"{median(files):.0f}"
        print_row(str(quarter + 1), *figures, str(max(files)))
    more_mib, more_files = (last - first for first, last in zip(*medians[1::2], strict=True))
    is_flat = more_mib <= MOST_GROWTH_MIB and more_files <= MOST_GROWTH_IN_FILES
    print(f"\nFlat: {verdict(is_flat)}.")
    return is_flat


async def soak(folder, seconds, chance):
    backend = Flapping()
    async with trio.open_nursery() as serving:
        await serving.start(backend.serve)
        drill = Drill(folder, backend.url, chance, spool=True, OTEL_METRIC_EXPORT_INTERVAL="5000")
        jobs, began = Jobs(drill), trio.current_time()
        async with trio.open_nursery() as flapping:
            flapping.start_soon(backend.flap, chance)
            async with trio.open_nursery() as working:
                for _ in range(JOBS_AT_ONCE):
                    working.start_soon(jobs.one_after_another, began + seconds)
                restarts = await restart_until(drill, began + seconds / 3)
                readings = await watch_until(drill, began + seconds)
            flapping.cancel_scope.cancel()
        await drill.finish()
        serving.cancel_scope.cancel()
    print(f"{jobs.ended:,} processes ended and {jobs.killed:,} were killed.")
    print(f"The collector restarted {restarts} times, and the backend failed {backend.outages}.")
    return all([report_sums(drill, backend), report_flatness(readings)])


parser = ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
parser.add_argument("--minutes", type=float, default=30, help="one or more")
parser.add_argument("--seed", type=int, default=1)
arguments = parser.parse_args()
if arguments.minutes < 1:
    parser.error("--minutes must be 1 or more")
with tempfile.TemporaryDirectory(prefix="gputap-soak-", dir="/dev/shm") as scratch:
    is_sound = trio.run(soak, Path(scratch), 60 * arguments.minutes, random.Random(arguments.seed))
sys.exit(0 if is_sound else 1)
