"""Runs hsa-mix-client while the level changes, and keeps everyone's account of what happened."""

import math
import random
import select
import subprocess
import time
from bisect import bisect_right
from dataclasses import dataclass, field

from telemetry.collector.clock import boot_ns
from tests.rocm_sim import rig
from tests.support.tracing import Tracer, wait_for

LEVELS = ["off", "light", "full"]
STEPS, SWITCHES_WHILE_BUSY = 60, 6


@dataclass
class Phase:
    begin_ns: int
    end_ns: int
    is_steady: bool  # It had one level throughout.
    batch: object  # The totals at its end.


@dataclass
class Mix:
    # When each set of levels became those that the hook could be at: two, while a request waits.
    changes: list[tuple[int, set[str]]] = field(default_factory=list)
    phases: list[Phase] = field(default_factory=list)
    journal: rig.Log = None
    log: rig.Log = None
    batch: object = None
    events: list = None
    unix_offset_ns: int = 0
    stderr: str = ""

    def levels_during(self, begin_ns, end_ns):
        first, last = (bisect_right(self.changes, ns, key=_time) for ns in (begin_ns, end_ns))
        return set().union(*(levels for _, levels in self.changes[first - 1 : last]))


def _time(change):
    return change[0]


def number_of(dispatch):
    """The client numbers a kernel by its count of workgroups."""
    return math.ceil(dispatch["grid"][0] / dispatch["workgroup"][0])


class _Conductor:
    def __init__(self, tracer, client, level, stderr):
        self.tracer, self.client, self.level, self.stderr = tracer, client, level, stderr
        self.mix = Mix(changes=[(0, {level})])

    def batch(self):
        assert not self.client.poll(), self.stderr.read_text()
        (batch,) = self.tracer.poll()
        return batch

    def say(self, line):
        print(line, file=self.client.stdin, flush=True)

    def wait_until_idle(self):
        assert select.select([self.client.stdout], [], [], 60)[0], "the client hangs"
        assert self.client.stdout.readline() == "idle\n", self.stderr.read_text()

    def switch(self, level):
        self.mix.changes.append((boot_ns(), {self.level, level}))
        self.tracer.request_level(level)
        wait_for(lambda: self.batch().level == level)
        self.mix.changes.append((boot_ns(), {level}))
        self.level = level

    def run_phase(self, switches=()):
        begin_ns = boot_ns()
        self.say(0 if switches else STEPS)
        for level in switches:
            self.switch(level)
            time.sleep(0.03)  # The next request takes effect no sooner for being made at once.
        if switches:
            self.say("stop")
        self.wait_until_idle()
        self.mix.phases.append(Phase(begin_ns, boot_ns(), not switches, self.batch()))


def run_mix(seed, folder, environment):
    """A phase at each level, one in which the level keeps changing, and one more."""
    rig.require()
    chance = random.Random(seed)
    levels = chance.sample(LEVELS, len(LEVELS))
    switches = [levels[-1]]
    for _ in range(SWITCHES_WHILE_BUSY):
        switches.append(chance.choice([level for level in LEVELS if level != switches[-1]]))

    journal, log, stderr = (folder / name for name in ("journal", "log", "stderr"))
    # The ring has room for every record, however long a loaded machine keeps the reader away.
    settings = {"SIMKFD_GPUS": "2", "SIMKFD_LOG": str(log), "GPUTAP_SEGMENT_MIB": "32"}
    with Tracer() as tracer, stderr.open("w") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        command = rig.command("hsa-mix-client", seed, journal)
        client = tracer.start(command, levels[0], settings | environment, text=True, **pipes)
        conductor = _Conductor(tracer, client, levels[0], stderr)
        conductor.wait_until_idle()
        for level in levels:
            conductor.switch(level)
            conductor.run_phase()
        conductor.run_phase(switches[1:])
        conductor.switch(chance.choice(["light", "full"]))
        conductor.run_phase()
        client.stdin.close()
        assert client.wait(60) == 0, stderr.read_text()
        mix = conductor.mix
        mix.batch, mix.events = conductor.batch(), tracer.events
        mix.unix_offset_ns = tracer.unix_offset_ns
    mix.journal, mix.log, mix.stderr = rig.read_log(journal), rig.read_log(log), stderr.read_text()
    return mix
