"""A real `gputap collect` that exports, and the programs that run beside it."""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from benchmarks.gpu.receiver import Receiver
from telemetry.config import Settings
from telemetry.inject.environment import hook_variables

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
GPUTAP = [sys.executable, "-m", "gputap"]


class ProgramError(Exception):
    pass


def python(module, *arguments):
    return [sys.executable, "-m", f"benchmarks.gpu.programs.{module}", *arguments]


class Program:
    """A child process. Its answers are the lines of its output that begin with "=", in JSON."""

    def __init__(self, name, command, env, log):
        self.name, self._log, self._answers = name, log, queue.SimpleQueue()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                list(map(str, command)), env=env, cwd=ROOT, stderr=errors, text=True, **pipes
            )
        self.pid = self.process.pid
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with self.process.stdout as lines:
            for line in lines:
                if line.startswith("="):
                    self._answers.put(line[1:])
        self._answers.put(None)

    @property
    def errors(self):
        return self._log.read_text(errors="replace")

    def failure(self, what):
        """Ends the program, which may hold the GPU."""
        self.process.kill()
        return ProgramError(f"{self.name} {what}\n{self.errors[-1500:]}".rstrip())

    def tell(self, *words):
        try:
            print(json.dumps(words), file=self.process.stdin, flush=True)
        except OSError:
            raise self.failure("has ended") from None

    def answer(self, timeout):
        try:
            line = self._answers.get(timeout=timeout)
        except queue.Empty:
            raise self.failure(f"gave no answer in {timeout:.0f} s") from None
        if line is None:
            self._answers.put(None)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            raise self.failure(f"ended early, with status {self.process.returncode}")
        return json.loads(line)

    def finish(self, timeout=30):
        """Closes its input, after which it must exit with 0."""
        with suppress(OSError):
            self.process.stdin.close()
        try:
            status = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise self.failure(f"did not exit in {timeout:.0f} s") from None
        if status:
            raise self.failure(f"exited with status {status}")

    def kill(self):
        self.process.kill()
        with suppress(OSError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)


class Rig:
    """`patience_s` is how long a program may take over its work."""

    def __init__(self, patience_s=150):
        self.patience_s = patience_s
        # Segments shrink to an eighth of their filesystem, and a container's /dev/shm is small.
        is_roomy = shutil.disk_usage("/dev/shm").free > 4 << 30
        self._folders = [
            tempfile.TemporaryDirectory(prefix="gputap-benchmark-", dir=parent)
            for parent in (None, "/dev/shm" if is_roomy else None)
        ]
        self.scratch, self.directory = (Path(folder.name) for folder in self._folders)
        self.receiver = Receiver()
        self._programs = []
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GPUTAP_", "OTEL_"))
        } | {"GPUTAP_DIR": str(self.directory), "OMP_NUM_THREADS": "1"}
        exporting = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.receiver.url,
            "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        }
        self.collector = self.start("gputap collect", [*GPUTAP, "collect"], env=exporting)

    def start(self, name, command, level=None, env=None):
        """With no level, it has no hook."""
        environment = self._environment | (env or {})
        if level:
            settings = Settings(dir=str(self.directory), level=level)
            environment |= hook_variables(settings, environment)
        descriptor, log = tempfile.mkstemp(dir=self.scratch)
        os.close(descriptor)
        program = Program(name, command, environment, Path(log))
        self._programs.append(program)
        return program

    def run(self, name, command):
        self.start(name, command).finish(self.patience_s)

    def kill_all_but(self, spared):
        doomed = [each for each in self._programs if each not in spared]
        for program in doomed:
            program.process.kill()
        for program in doomed:
            program.kill()

    def stop_collector(self):
        self.collector.process.send_signal(signal.SIGTERM)
        self.collector.finish()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_all_but([])
        self.receiver.close()
        for folder in self._folders:
            folder.cleanup()
