"""Runs gputap's commands as a user would."""

import json
import os
import subprocess
import sys
import textwrap

from tests.support.tracing import GPUTAP

_PRELUDE = """
import os, signal, sys, time
from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

def launch(count, name=b"k", duration_ns=1000):
    op = gpu.op(name)
    for _ in range(count):
        now = boot_ns()
        gpu.launch(op, queue, now - duration_ns, now - duration_ns, now)

gpu = SyntheticGpu.start({gpu_index})
queue = gpu.open_queue()
"""


def synthetic_program(body, gpu_index=0):
    """The command for a script that has `gpu`, `queue` and `launch(count)`."""
    return [
        sys.executable,
        "-u",
        "-c",
        _PRELUDE.format(gpu_index=gpu_index) + textwrap.dedent(body),
    ]


def synth(kernels, *options):
    return [*GPUTAP, "synth", "--kernels", str(kernels), *map(str, options)]


def without_reading_ahead(process):
    """`communicate` goes straight to the pipes, and would miss what `readline` had buffered."""
    for pipe in filter(None, (process.stdout, process.stderr)):
        pipe._CHUNK_SIZE = 1
    return process


class Commands:
    def __init__(self, directory, cleanup):
        self.directory = directory
        self.environment = {**os.environ, "GPUTAP_DIR": str(directory)}
        self.summary_file = directory / "summary.json"
        self._cleanup = cleanup

    def spawn(self, command, env=None, **options):
        """Any command. It is killed at the end of the test."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = self.environment | (env or {})
        process = subprocess.Popen(command, env=environment, text=True, **pipes | options)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return without_reading_ahead(process)

    def start(self, *arguments, **options):
        return self.spawn([*GPUTAP, *map(str, arguments)], **options)

    def finish(self, process, stdin=None):
        stdout, stderr = process.communicate(stdin, timeout=90)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def __call__(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def start_run(self, command, *flags, **options):
        return self.start("run", "--summary", self.summary_file, *flags, "--", *command, **options)

    def run(self, command, *flags, **options):
        return self.finish(self.start_run(command, *flags, **options))

    def summary(self):
        return json.loads(self.summary_file.read_text())

    def collector(self, *flags, **options):
        process = self.start("collect", *flags, **options)
        assert "collecting from" in process.stderr.readline()
        return process

    def processes(self):
        directories = json.loads(self("status", "--json").stdout)["directories"]
        return [process for directory in directories for process in directory["processes"]]
