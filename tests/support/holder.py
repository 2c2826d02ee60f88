"""Drives a real program a line at a time, and diagnoses it a batch at a time.

    allocate BYTES   free COUNT (the latest)   launch COUNT (and wait)   spin NS (and do not)

The program answers each with a status, which is 0 for success.
"""

import subprocess

from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from tests.support.tracing import wait_for

KINDS = ("out_of_memory", "memory_growth", "idle_holder")


class Holder:
    def __init__(self, tracer, command, env=None, **settings):
        self.tracer = tracer
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = tracer.start(command, "light", env, text=True, **pipes)
        self._diagnosis = Diagnosis(Settings(**settings))
        self.batch = None

    def attempt(self, command, number):
        print(command, int(number), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        return int(answer) == 0

    def do(self, command, number):
        assert self.attempt(command, number)

    def findings(self):
        """Of the next batch, by kind."""
        (batch,) = self.tracer.poll()
        self.batch = self._diagnosis.add(batch)
        return {found.kind: found for found in self.batch.findings if found.kind in KINDS}

    def last_findings(self):
        self.process.stdin.close()
        self.process.wait(60)
        return self.findings()

    def await_finding(self, kind):
        return wait_for(lambda: self.findings().get(kind))

    @property
    def gpu(self):
        (gpu,) = (device for device in self.batch.devices if device.id)
        return gpu
