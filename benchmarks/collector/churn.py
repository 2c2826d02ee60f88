"""Thousands of short processes, each with kernel names of its own, through one collector."""

from benchmarks.collector import usage
from benchmarks.collector.rig import collecting
from benchmarks.results import print_heading, print_row, verdict

ROUNDS, WAVES, PROCESSES_IN_A_WAVE, NAMES_EACH = 4, 10, 50, 50
# From the end of the second round to that of the last. A process that left 4 KiB would exceed it.
MOST_GROWTH_MIB = 3


def report(stage):
    print_heading("Short processes so far", "Kernel names", "MiB", "Open files")
    memory, files, processes = [], [], 0
    with collecting(stage) as rig:
        for _ in range(ROUNDS):
            for _ in range(WAVES):
                for _ in range(PROCESSES_IN_A_WAVE):
                    first_name = processes * NAMES_EACH
                    rig.start_workload("full", first_name, NAMES_EACH, 100_000, 10 * NAMES_EACH)
                    processes += 1
                rig.end_workloads(interrupt=False)
                rig.await_last_exports()
            memory.append(usage.memory(rig.pid).mib)
            files.append(usage.open_files(rig.pid))
            names = processes * NAMES_EACH
            print_row(f"{processes:,}", f"{names:,}", f"{memory[-1]:.1f}", str(files[-1]))
        lost = rig.finish()
    # A connection to the receiver may or may not be open, for each signal.
    is_level = memory[-1] - memory[1] < MOST_GROWTH_MIB and files[-1] - files[0] <= 3
    print(f"\nLevels off: {verdict(is_level)}. Totals add up: {verdict(lost == 0)}.")
    return is_level and lost == 0
