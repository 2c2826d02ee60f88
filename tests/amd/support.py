"""Runs the rig's clients under the hook, and keeps the simulator's log to compare with."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from telemetry.events import Launch
from tests.rocm_sim import rig
from tests.support.tracing import trace, wait_for

NATIVE = Path(__file__).parents[2] / "telemetry" / "native_hook"
HOOK = NATIVE / "lib" / "libgputap_hsa.so"

MIB = 1 << 20
BLITS = ("__amd_rocclr_copy", "__amd_rocclr_fill")
DEMANGLED = {
    "_ZN4demo15sim_busy_reduceIfLi256EEEvm": "void demo::sim_busy_reduce<float, 256>(unsigned long)"
}


class Run(NamedTuple):
    result: object
    log: rig.Log

    @property
    def printed(self):
        return [json.loads(line) for line in self.result.stdout.splitlines()]

    @property
    def counted(self):
        return counted(self.result.gpu)

    @property
    def logged(self):
        """The program's own kernels, without those by which HIP copies and fills."""
        names = map(shown_name, self.log.events("dispatch"))
        return Counter(name for name in names if not name.startswith(BLITS))

    def launches(self, kind="kernel"):
        timed = [e for e in self.result.events if isinstance(e, Launch) and e.kind == kind]
        return sorted(timed, key=lambda launch: launch.begin_ns)


def run(command, *, level="full", status=0, **env):
    rig.require()
    with tempfile.NamedTemporaryFile() as log:
        env = {"SIMKFD_LOG": log.name, **env}
        result = trace(rig.command(*command.split()), level=level, env=env)
        assert result.returncode == status, result.stderr
        return Run(result, rig.read_log(log.name))


def batch_when(tracer, condition):
    return wait_for(lambda: next(filter(condition, tracer.poll()), None))


def gpu_of(batch):
    return next((device for device in batch.devices if device.id), None)


def counted(device):
    return {name: work.launches for name, work in device.kernels.items() if work.launches}


def shown_name(dispatch):
    return DEMANGLED.get(dispatch["kernel"], dispatch["kernel"])


def duration_ns(entry):
    return entry["end_ns"] - entry["start_ns"]


def assert_own_times_are_true(done, dispatches):
    """The client printed a time for each of `dispatches`, and each is the simulator's."""
    assert dispatches
    for seen, truth in zip(done.printed, dispatches, strict=True):
        assert abs(seen["start_ns"] - truth["start_ns"]) < rig.CLOCK_TOLERANCE_NS
        assert abs(duration_ns(seen) - duration_ns(truth)) < rig.CLOCK_TOLERANCE_NS
