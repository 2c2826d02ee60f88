"""Runs scenarios under the hook and over the stub driver.

A scenario is a function that a test defines and client.py runs, so it sees none of the test's
variables. The stub ends a program that misuses the driver, which fails the test.
"""

import inspect
import json
import sys
import textwrap
from pathlib import Path

from tests.support import compiler
from tests.support.tracing import trace

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
NATIVE = HERE.parent.parent / "telemetry" / "native_hook"
HOOK = NATIVE / "lib" / "libgputap_cuda.so"


def compile_c(output, *arguments, **toolchain):
    """The stub takes the driver's many parameters, and has no use for most of them."""
    return compiler.compile_c(output, "-O1", "-Wno-extra", *arguments, **toolchain)


def build_stub(folder):
    compile_c(
        folder / "libcuda.so.1",
        *sorted((HERE / "stub").glob("*.c")),
        *("-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic,-soname,libcuda.so.1"),
    )
    return Rig(folder)


def launches(works):
    return {name: work.launches for name, work in works.items()}


class Rig:
    def __init__(self, folder):
        self.library = folder / "libcuda.so.1"
        self.env = {"LD_LIBRARY_PATH": str(folder), "CUDA_VISIBLE_DEVICES": "0,1,2"}
        self.env["GPUTAP_CUPTI"] = "false"  # So `full` uses events, whatever is installed.

    def command(self, scenario, *arguments):
        source = textwrap.dedent(inspect.getsource(scenario))
        return [sys.executable, "-S", HERE / "client.py", source, json.dumps(arguments)]

    def run(self, scenario, *arguments, level="full", env=None, warns=False):
        """Trace a scenario that must succeed. What it returned is the result's `answer`."""
        result = trace(self.command(scenario, *arguments), level, self.env | (env or {}))
        assert result.returncode == 0, result.stderr
        assert len(result.stderr.splitlines()) == warns, result.stderr
        result.answer = json.loads(result.stdout)
        return result
