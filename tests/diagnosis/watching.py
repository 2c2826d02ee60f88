"""Diagnoses a real program as it runs."""

import subprocess
import time

from telemetry.config import Settings
from telemetry.diagnosis import Diagnosis
from tests.support.tracing import Tracer

# So that `light` times next to none of a frequent kernel's launches.
SELDOM = {"GPUTAP_OVERHEAD_BUDGET": "0.0001"}
_KINDS = ("stuck", "stopped", "device_fault", "died_in_flight")


class Watched(Tracer):
    """One program. `ever` has the first finding of each kind, with its grounds."""

    def __init__(self, command, level="light", env=None, stuck_after_s=1):
        super().__init__(depth="metrics")
        self._diagnosis = Diagnosis(Settings(stuck_after_s=stuck_after_s))
        self.batch, self.findings, self.ever = None, {}, {}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.child = self.start(command, level, SELDOM | (env or {}), text=True, **pipes)

    @property
    def gpu(self):
        return next(device for device in self.batch.devices if device.id)

    def look(self):
        if not (self.batch and self.batch.ended) and (batches := self.poll()):
            self.batch = self._diagnosis.add(batches[0])
            self.findings = {each.kind: each for each in self.batch.findings if each.kind in _KINDS}
            self.ever = {
                kind: (each, self.batch.flight) for kind, each in self.findings.items()
            } | self.ever

    def until(self, condition, timeout_s=30):
        deadline = time.monotonic() + timeout_s
        while self.look() or not (self.batch and (value := condition())):
            assert time.monotonic() < deadline, f"timed out: {self.batch}"
            assert not (self.batch and self.batch.ended), (self.child.stderr.read(), self.batch)
            time.sleep(0.05)
        return value

    def finding(self, kind):
        return self.until(lambda: self.findings.get(kind))

    def cleared(self):
        self.until(lambda: not self.findings)

    def to_the_end(self, status=0):
        """Returns what the program printed."""
        self.until(lambda: self.batch.ended, timeout_s=60)
        stdout, self.stderr = self.child.stdout.read(), self.child.stderr.read()
        assert self.child.wait() == status, (stdout, self.stderr)
        return stdout


def suspects_of(finding):
    """Its names, and whether it is sure of the one."""
    names = finding.evidence.get("gputap.suspect.names", "")
    return names.splitlines(), finding.evidence.get("gputap.suspect.certain", False)
