"""Runs a program under the real hooks, and reads its segments with the collector's own parts."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import trio

from telemetry.collector.clock import UnixOffset
from telemetry.collector.directory import segment_paths
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.segment_file import SegmentFile
from telemetry.config import Settings
from telemetry.inject.environment import hook_variables
from telemetry.names.demangler import Demangler
from telemetry.native_hook.reader import Pump

GPUTAP = [sys.executable, "-m", "gputap"]


def wait_for(condition, timeout=20):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


class _Names:
    """A demangler that can be used from one `trio.run` after another."""

    async def demangle(self, names):
        demangler = Demangler()
        try:
            return await demangler.demangle(names)
        finally:
            await demangler.aclose()


class Tracer:
    """With `draining=False` it acts as a collector that is absent except during `poll`."""

    def __init__(self, *, draining=True, depth="all"):
        self._scratch = tempfile.TemporaryDirectory(prefix="gputap-test-")
        self.directory = Path(self._scratch.name)
        self.events = []
        self.unix_offset_ns = UnixOffset().refreshed_ns()
        self._depth = depth
        self._children = []
        self._followed = {}
        self._latest = {}
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._pump = Pump()
        targets = (self._pump.run, self._keep_finding) if draining else ()
        self._threads = [threading.Thread(target=target) for target in targets]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        for child in self._children:
            with child:
                child.kill()
        self._done.set()
        self._pump.stop()
        for thread in self._threads:
            thread.join()
        for segment, _totals in self._followed.values():
            segment.close()
        self._scratch.cleanup()

    def environment(self, level=None, env=None):
        settings = Settings(dir=str(self.directory), level=level)
        return {**os.environ, **hook_variables(settings, os.environ), **(env or {})}

    def start(self, command, level=None, env=None, **popen_arguments):
        arguments = [os.fspath(part) if isinstance(part, Path) else str(part) for part in command]
        child = subprocess.Popen(arguments, env=self.environment(level, env), **popen_arguments)
        self._children.append(child)
        return child

    def poll(self):
        """The latest batch of each process, oldest process first."""
        for path, (segment, totals) in self._find():
            if path not in self._latest or not self._latest[path].ended:
                ended = not segment.is_alive()
                self._latest[path] = trio.run(lambda t=totals, e=ended: t.next_batch(ended=e))
                self.events += self._latest[path].events
        return sorted(self._latest.values(), key=lambda batch: batch.process.started_ns)

    def request_level(self, level, until_ns=0, cupti=False):
        for _, (segment, _totals) in self._find():
            segment.reader.request_level(level, until_ns, cupti=cupti)

    def _find(self):
        with self._lock:
            for path in set(segment_paths(self.directory)) - self._followed.keys():
                segment = SegmentFile(path, self._depth)
                totals = ProcessTotals(segment.reader, segment.uid, {}, _Names())
                self._followed[path] = segment, totals
                self._pump.add(segment.reader)
            return list(self._followed.items())

    def _keep_finding(self):
        while not self._done.wait(0.01):
            self._find()


class Traced:
    def __init__(self, returncode, stdout, stderr, tracer):
        self.returncode, self.stdout, self.stderr = returncode, stdout, stderr
        self.batches = tracer.poll()
        self.events = tracer.events
        self._unix_offset_ns = tracer.unix_offset_ns

    @property
    def batch(self):
        assert len(self.batches) == 1, self.stderr
        return self.batches[0]

    @property
    def gpu(self):
        (gpu,) = (device for device in self.batch.devices if device.id)
        return gpu

    def unix_ns(self, boottime_ns):
        return boottime_ns + self._unix_offset_ns


def trace(command, level=None, env=None, timeout=60, **tracer_arguments):
    with Tracer(**tracer_arguments) as tracer:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        child = tracer.start(command, level, env, text=True, **pipes)
        stdout, stderr = child.communicate(timeout=timeout)
        return Traced(child.returncode, stdout, stderr, tracer)
