"""Runs one workload when told to. Each line of input is a method's name and its arguments."""

import fcntl
import gc
import json
import os
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

import torch

from benchmarks.gpu import workloads
from benchmarks.gpu.programs import answer
from benchmarks.gpu.programs.level_switch import LevelSwitch
from benchmarks.gpu.programs.turns import Turns

_MOVING_S = 0.01  # For the caches of a new core.


def now_ns():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def union_ns(kernels):
    total = reached = 0
    for begin, end, _ in kernels:
        total += max(0, end - max(begin, reached))
        reached = max(reached, end)
    return total


class Worker:
    def __init__(self, name, core):
        self._core, self._cores = core, os.sched_getaffinity(0)
        self._switch = self._turns = None
        build = workloads.WORKLOADS[name]
        self.step = build(self._pause) if name in workloads.HOST_BOUND else build()
        # The card has no room for the activations of several training steps at once.
        with open(workloads.__file__) as lock:
            if name == "train":
                fcntl.flock(lock, fcntl.LOCK_EX)
            self.steps(count=2)
            torch.cuda.empty_cache()
        gc.freeze()

    def steps(self, seconds=0, count=1):
        """At least that long and that many. Returns the start, and the end of each step."""
        marks = [now_ns()]
        deadline = marks[0] + seconds * 1e9
        while marks[-1] < deadline or len(marks) <= count:
            self.step()
            torch.cuda.synchronize()
            marks.append(now_ns())
        return marks

    @contextmanager
    def _pinned(self):
        """This thread alone, and not for good, or a thread that it started would share its core."""
        os.sched_setaffinity(0, {self._core})
        self.steps(_MOVING_S, count=0)
        yield
        os.sched_setaffinity(0, self._cores)

    def run(self, warm_s, seconds):
        self.steps(warm_s)
        with self._pinned():
            answer("warm")
            return self.steps(seconds, count=2)

    def _pause(self):
        if self._turns:
            self._turns.end_part()

    def alternate(self, segment, levels, seconds):
        """Returns each level's steps, one for each shuffled round."""
        self._switch = self._switch or LevelSwitch(segment)
        deadline = time.monotonic() + seconds
        with self._pinned():
            self._turns = turns = Turns(self._switch, levels)
            while time.monotonic() < deadline or turns.in_mid_round:
                self.step()
                torch.cuda.synchronize()
                turns.end_step()
            self._turns = None
        return turns.steps()

    def profile(self, warm_s, seconds):
        """As `run`, while torch.profiler records. Its start and its stop are left out."""
        with workloads.profiler():
            return self.run(warm_s, seconds)

    def kernels(self, warm_s, warm_steps, steps):
        """CUPTI's account of a mean step."""
        self.steps(warm_s)
        with workloads.profiler() as profile:
            self.steps(count=warm_steps + steps)
        kernels = sorted(workloads.kernels_of(profile))
        kernels = kernels[len(kernels) * warm_steps // (warm_steps + steps) :]
        by_name = defaultdict(lambda: {"launches": 0, "time_s": 0})
        for begin, end, name in kernels:
            by_name[name]["launches"] += 1 / steps
            by_name[name]["time_s"] += (end - begin) / steps / 1e9
        return {"busy_s": union_ns(kernels) / steps / 1e9, "by_name": by_name}


def main(name, core):
    worker = Worker(name, int(core))
    answer("ready")
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        result = getattr(worker, method)(*arguments)
        if name == "train":
            torch.cuda.empty_cache()
        answer(result)


if __name__ == "__main__":
    main(*sys.argv[1:])
