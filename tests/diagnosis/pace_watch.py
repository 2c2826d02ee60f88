"""Diagnoses the pace of real programs, which are the ranks of one job, as they run."""

import subprocess
import time

import trio

from telemetry.collector.collectives import CollectiveMarker
from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from telemetry.names.collectives import Collectives
from tests.support.tracing import Tracer

_KINDS = {"launch_bound", "blocking_waits", "pageable_copies", "tiny_copies", "straggler"}
PLANTED = {
    "launches": "launch_bound",
    "item": "blocking_waits",
    "tiny": "tiny_copies",
    "upload pageable 8192": "pageable_copies",
}
STRAGGLERS = {
    "slow": ["rank 4 26", "rank 26 4"],
    **{cause: ["stall victim", f"stall {cause}"] for cause in ("silent", "behind", "died")},
}


class Watch(Tracer):
    def __init__(self, command, env, patience_s=60):
        super().__init__(depth="metrics")
        self._command, self._env, self._patience_s = command, env, patience_s
        self._diagnosis = Diagnosis(Settings(slow_after_s=1.2, stuck_after_s=0.5))
        self.batches, self.found = [], []
        self._ended, self._may_end = set(), 0

    def run(self, *scenarios):
        self._may_end = scenarios.count("stall died")
        for rank, words in enumerate(scenarios):
            launcher = {"RANK": str(rank), "MASTER_ADDR": "node", "MASTER_PORT": "1"}
            command = self._command(*words.split())
            self.start(command, "light", self._env | launcher, stdin=subprocess.PIPE)

    def until(self, condition):
        deadline = time.monotonic() + self._patience_s
        while not condition():
            assert time.monotonic() < deadline, self.batches
            time.sleep(0.05)
            polled = [each for each in self.poll() if each.process.instance_id not in self._ended]
            marked = [trio.run(CollectiveMarker(Collectives()).mark, each) for each in polled]
            self.batches = [self._diagnosis.add(each) for each in marked]
            self._ended |= {each.process.instance_id for each in self.batches if each.ended}
            assert len(self._ended) <= self._may_end, self.batches
            self.found += [f for each in self.batches for f in each.findings if f.kind in _KINDS]

    def work_for(self, seconds):
        self.until(lambda: self.batches and all(map(_has_kernels, self.batches)))
        until_s = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > until_s)


def _has_kernels(batch):
    return any(device.kernels for device in batch.devices)
