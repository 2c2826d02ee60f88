"""A program on the simulator that does as it is told, and the real command to trace it with."""

import json

from tests.amd.support import HOOK
from tests.rocm_sim import rig
from tests.rocm_sim.aqlprofile import double
from tests.support.tracing import wait_for

BUILD = rig.PREFIX.with_name("build")
KERNELS = BUILD / "kernels.hsaco"
BUFFER_MIB = 9  # A size that nothing else allocates.


class Program:
    """hsa-trace-client, which has launched each of `kernels` once."""

    def __init__(self, gputap, tmp_path, kernels=("sim_busy_gemm",), prefix=(), **env):
        rig.require()
        self._gputap = gputap
        self._log = tmp_path / "log"
        self.output = tmp_path / "trace"
        hooks = {} if prefix else {"HSA_TOOLS_LIB": str(HOOK)}
        env = {"SIMKFD_LOG": str(self._log), "LD_LIBRARY_PATH": double.folder(), **hooks, **env}
        self.process = gputap.spawn([*prefix, *rig.command("hsa-trace-client")], env)
        self.do(*(f"launch {kernel} 0" for kernel in kernels))
        self.pid = self.log[0]["pid"]

    def do(self, *steps):
        for step in steps:
            self.process.stdin.write(f"{step}\n")
            self.process.stdin.flush()
            answer = self.process.stdout.readline()
            assert answer.endswith("ok\n"), self.process.stderr.read()
        return answer.split()[:-1]

    def finish(self):
        done = self._gputap.finish(self.process)
        assert (done.returncode, done.stderr) == (0, "")

    def ask(self, *flags, kernel="sim_busy_gemm"):
        usual = "--kernel", kernel, "--output", self.output, "--buffer-mib", BUFFER_MIB
        return self._gputap.start("thread-trace", self.pid, *usual, *flags)

    def arm(self, *flags, **options):
        command = self.ask(*flags, **options)
        line = command.stderr.readline()
        assert line.startswith("Waiting for a launch of"), line
        return command

    def saved(self, command):
        """The manifest."""
        done = self._gputap.finish(command)
        assert done.returncode == 0, done.stderr
        self.printed = " ".join(done.stdout.split())
        return json.loads((self.output / "manifest.json").read_text())

    def error(self, command):
        done = self._gputap.finish(command)
        assert (done.returncode, done.stdout) == (2, "")
        (line,) = done.stderr.splitlines()
        return line

    @property
    def log(self):
        lines = self._log.read_text().splitlines(keepends=True)
        return rig.Log(json.loads(line) for line in lines if line.endswith("\n"))

    def await_event(self, event, **fields):
        return wait_for(lambda: self.log.events(event, **fields))

    def held(self):
        """The driver's live allocations."""
        live = {}
        for entry in self.log:
            if entry["event"] == "alloc":
                live[entry["address"]] = entry["bytes"]
            elif entry["event"] == "free":
                del live[entry["address"]]
        return sorted(live.values())

    def holds_buffer(self):
        return any(0 <= size - (BUFFER_MIB << 20) <= 1 << 20 for size in self.held())

    def await_release(self):
        wait_for(lambda: not self.holds_buffer())
