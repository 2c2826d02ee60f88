"""Programs for `top` to watch. Each ends with its standard input."""

import sys

_PROGRAM = """
import os, select, sys
from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

for index, name, variables in eval(sys.argv[1]):
    if os.fork() == 0:
        os.environ.update(variables)
        gpu = SyntheticGpu.start(index)
        gpu.allocate(1, int(os.environ.get("GIB", 3)) << 30)
        queue, op, now = gpu.open_queue(), gpu.op(name), boot_ns()
        os.write(1, b"%d\\n" % os.getpid())
        while not select.select([0], [], [], 0.05 if name else None)[0]:
            while now + 10**7 < boot_ns():
                gpu.launch(op, queue, now, now, now + 4 * 10**6)
                now += 10**7
        os._exit(0)
sys.stdin.read()
"""


def program(*jobs):
    """A job is a GPU's index, a kernel's name and variables. It is idle if the name is empty, and
    otherwise makes 100 launches a second and is 40% busy.
    """
    return [sys.executable, "-c", _PROGRAM, repr(jobs)]


def started(process, count=1):
    return [int(process.stdout.readline()) for _ in range(count)]


def start(gputap, *jobs):
    process = gputap.spawn(program(*jobs))
    started(process, len(jobs))
    return process


def in_pod(name, **variables):
    return {"OTEL_RESOURCE_ATTRIBUTES": f"k8s.pod.name={name}", **variables}


def row_of(text, word):
    """The words that follow it in the table, but for the bar."""
    line = next((line for line in text.splitlines() if word in line), "")
    return [each for each in line.partition(word)[2].split() if each.strip("━─#.")]
