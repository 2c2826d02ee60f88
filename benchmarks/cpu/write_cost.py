"""What an event costs the thread that writes it, beside an LTTng-UST tracepoint.

Bursts fit both sides' buffers, and each side's real consumer empties them in between. So no event
takes the cheaper way of being dropped, which is checked.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

from benchmarks.cpu import writer
from benchmarks.results import Comparison

ROUNDS, BURST, PAUSE_S = 40, 20_000, 0.03
GPUTAP = [sys.executable, "-m", "gputap"]


def lttng(*arguments, check=True):
    command = ["lttng", "--no-sessiond", *map(str, arguments)]
    return subprocess.run(command, check=check, capture_output=True, text=True)


@contextmanager
def stopped_at_the_end(command, **arguments):
    with subprocess.Popen(command, **arguments) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def lttng_recording(scratch):
    os.environ["LTTNG_HOME"] = str(scratch)
    name = f"gputap-benchmark-{os.getpid()}"
    # If root has a daemon already, ours exits and that one serves.
    with stopped_at_the_end(["lttng-sessiond", "--no-kernel", "--quiet"]):
        for _ in range(100):
            if lttng("list", check=False).returncode == 0:
                break
            time.sleep(0.1)
        lttng("create", name, "--output", scratch / "trace")
        try:
            lttng("enable-channel", "-u", "-s", name, "--subbuf-size=512K", "--num-subbuf=8", "c")
            lttng("enable-event", "-u", "-s", name, "-c", "c", "peer:launch")
            lttng("start", name)
            yield
            lttng("stop", name)
            discarded = re.search(r"Discarded events: (\d+)", lttng("list", name).stdout)
            assert int(discarded[1]) == 0, "LTTng dropped events"
        finally:
            lttng("destroy", name)


def events_lost(directory):
    environment = {**os.environ, "GPUTAP_DIR": str(directory)}
    status = json.loads(subprocess.check_output([*GPUTAP, "status", "--json"], env=environment))
    (process,) = status["directories"][0]["processes"]
    return process["lost"]


def measure(program, scratch):
    drained, abandoned = scratch / "drained", scratch / "abandoned"
    collect = {"env": {**os.environ, "GPUTAP_DIR": str(drained)}, "stderr": subprocess.PIPE}
    costs = defaultdict(list)
    with (
        lttng_recording(scratch),
        writer.running(program, drained) as burst,
        writer.running(program, abandoned) as burst_at_full_ring,
        stopped_at_the_end([*GPUTAP, "collect"], **collect) as collector,
    ):
        collector.stderr.readline()
        burst_at_full_ring("launch", 1, 200_000)
        for _ in range(ROUNDS):
            for threads in (1, 2):
                for how in ("lttng", "ring", "launch"):
                    time.sleep(PAUSE_S)
                    costs[how, threads].append(burst(how, threads, BURST))
                time.sleep(PAUSE_S)
                costs["stopped", threads].append(burst_at_full_ring("launch", threads, BURST))
        time.sleep(1.5)
        assert events_lost(drained) == 0, "gputap dropped events"
        assert events_lost(abandoned) > ROUNDS * 3 * BURST, "the ring was not full"

    for threads, who in ((1, "1 thread"), (2, "2 threads")):
        peer, launch = costs["lttng", threads], costs["launch", threads]
        tracepoint = "LTTng-UST tracepoint"
        yield Comparison(f"Write an event, {who}", costs["ring", threads], tracepoint, peer, 3, 5)
        yield Comparison(f"Sample, count and write, {who}", launch, tracepoint, peer, goal=5)
        stopped = costs["stopped", threads]
        yield Comparison("The same with the ring full", stopped, "with a collector", launch, 1)
