"""A live client under each tool. They take turns, and each is stopped between its turns."""

import json
import os
import random
import signal
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from statistics import median, quantiles

from benchmarks.amd import programs
from tests.rocm_sim import rig

NO_TOOL, BARE, BARE_AGAIN, TRACKER = "No tool", "Bare interceptor", "The same again", "Tracker"
ROUTES = {"intercept": "1", "doorbell": "doorbell"}
CORES = sorted(os.sched_getaffinity(0))


@dataclass
class Tool:
    name: str
    environment: dict[str, str]
    level: str | None = None  # If it is gputap.


def peers(folder):
    bare = programs.bare_interceptor(folder)
    libraries = {NO_TOOL: "", BARE: bare, BARE_AGAIN: bare, TRACKER: programs.tracker(folder)}
    return [
        Tool(name, {"HSA_TOOLS_LIB": str(library), "LD_PRELOAD": ""})
        for name, library in libraries.items()
    ]


def hooks(levels, routes):
    return [
        Tool(f"`{level}`, {route}", {"GPUTAP_HSA_INTERCEPT": ROUTES[route]}, level)
        for route in routes
        for level in levels
    ]


class Contender:
    def __init__(self, tracer, client, tool, **environment):
        self.tool, self._tracer = tool, tracer
        environment |= {"SUBMITTING_CORE": str(CORES[0]), "OTHER_CORE": str(CORES[-1])}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = rig.command(client)
        self.process = tracer.start(command, tool.level, tool.environment | environment, **pipes)

    def ask(self, request, amount):
        print(request, amount, file=self.process.stdin, flush=True)

    def answer(self):
        line = self.process.stdout.readline()
        assert line, f"the client died under: {self.tool.name}"
        return json.loads(line)

    def take_turn(self, request, amount):
        self.ask(request, amount)
        self.process.send_signal(signal.SIGCONT)
        answer = self.answer()
        self.process.send_signal(signal.SIGSTOP)
        return answer

    def finish(self):
        """Ends the client. Under gputap, returns the totals of its kernels."""
        self.process.send_signal(signal.SIGCONT)
        self.process.stdin.close()
        assert self.process.wait() == 0, f"the client failed under: {self.tool.name}"
        batches = [each for each in self._tracer.poll() if each.process.pid == self.process.pid]
        at_doorbell = any("doorbell" in note for each in batches for note in each.notes)
        assert at_doorbell == ("doorbell" in self.tool.name), f"wrong route: {self.tool.name}"
        return [work for each in batches for gpu in each.devices for work in gpu.kernels.values()]


def take_turns(contenders, request, amount, rounds):
    """Each tool's answers, by round. The order changes, so that none always follows another."""
    answers = defaultdict(list)
    for _ in range(rounds):
        for contender in random.sample(contenders, len(contenders)):
            answers[contender.tool.name].append(contender.take_turn(request, amount))
    return answers


def added(figures, name, baseline):
    """Round by round, so that a drift in the machine's speed cancels."""
    return [ours - base for ours, base in zip(figures[name], figures[baseline], strict=True)]


def with_quartiles(values, digits=0):
    low, _, high = quantiles(values, method="inclusive")
    return f"{median(values):+,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"
