"""The processes whose steps are timed. They start side by side, and then take turns."""

import os
from contextlib import suppress
from pathlib import Path

from benchmarks.gpu.hook import Hook
from benchmarks.gpu.rig import ProgramError, python

WORKLOADS = ("graph_decode", "eager_decode", "train", "tiny")
GPU_BOUND = ("graph_decode", "train")

_START_S, _PATIENCE_S = 120, 25


def reserve_core():
    """Keeps this thread, and all that it starts, off one core. Returns that core."""
    cores = os.sched_getaffinity(0)
    core = max(cores)
    reserved = {core}
    with suppress(OSError):
        topology = Path(f"/sys/devices/system/cpu/cpu{core}/topology")
        siblings = (topology / "thread_siblings_list").read_text()
        reserved |= set(map(int, siblings.replace("-", ",").split(",")))
    os.sched_setaffinity(0, cores - reserved or cores)
    return core


def step_s(marks):
    return (marks[-1] - marks[0]) / (len(marks) - 1) / 1e9


class Worker:
    def __init__(self, rig, workload, level, core):
        name = f"{workload} at {level}" if level else f"{workload} with no hook"
        self.program = rig.start(name, python("worker", workload, core), level)
        self.hook = self.error = None

    def begin(self, method, warm_s, seconds):
        """Returns once the timed steps have begun."""
        self.program.tell(method, warm_s, seconds)
        self.program.answer(warm_s + _PATIENCE_S)

    def result(self, seconds=0):
        return self.program.answer(seconds + _PATIENCE_S)

    def step_s(self, seconds, method="run", warm_s=0.02):
        self.begin(method, warm_s, seconds)
        return step_s(self.result(seconds))


class Crew:
    """For each workload, a process started at each of `levels`. None is for no hook."""

    def __init__(self, rig, workloads, levels, core):
        self.workloads = workloads
        self._workers = {
            (workload, level): Worker(rig, workload, level, core)
            for workload in workloads
            for level in levels
        }

    def wait_until_ready(self, rig):
        for (_, level), worker in self._workers.items():
            try:
                worker.program.answer(_START_S)
                worker.hook = level and Hook(rig, worker.program)
            except ProgramError as error:
                worker.error = error

    def get(self, workload, level):
        worker = self._workers[workload, level]
        if worker.error:
            raise worker.error
        return worker

    @property
    def programs(self):
        return [worker.program for worker in self._workers.values()]
