"""The stub CUPTI, over the stub driver."""

import subprocess

from tests.nvidia.rig import HERE, Rig, compile_c
from tests.support.tracing import wait_for

LASTING_COST = "graph launches stay slower until the process ends"


def add_stub_cupti(driver, folder):
    rig = Rig(driver.library.parent)
    rig.cupti = compile_c(
        folder / "libcupti.so.13",
        *sorted((HERE / "cupti_stub").glob("*.c")),
        *("-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic,-soname,libcupti.so.13"),
        driver.library,
    )
    rig.env |= {"LD_LIBRARY_PATH": f"{folder}:{rig.env['LD_LIBRARY_PATH']}", "GPUTAP_CUPTI": ""}
    return rig


def timed(works):
    """For each name: its launches, how many were timed, and their time."""
    return {name: (work.launches, work.timed, work.time_ns) for name, work in works.items()}


def start(tracer, rig, scenario, *arguments, level="full"):
    """For a scenario that prints a line, and reads one, at each of its stops. Runs to the first."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    child = tracer.start(rig.command(scenario, *arguments), level, rig.env, **pipes)
    child.stdout.readline()
    return child


def step(child):
    print(file=child.stdin, flush=True)
    return child.stdout.readline()


def change_level(tracer, level, **how):
    tracer.request_level(level, **how)
    wait_for(lambda: tracer.poll()[0].level == level)


def gpu_of(tracer):
    return next(device for device in tracer.poll()[0].devices if device.id)
