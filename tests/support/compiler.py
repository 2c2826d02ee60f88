"""Builds the tests' own C, with the system's compiler since zig has no sanitizers."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from telemetry.native_hook import SOURCES
from tests.support import needs

CORE = sorted((SOURCES / "core").glob("*.c"))
# Names a folder that lasts for one run of the tests, and that its workers share.
BUILDS_VARIABLE = "TEST_BUILDS"


def compile_c(output, *arguments, compiler="cc", package="gcc"):
    """The same sources and flags are compiled once in a run, and then copied."""
    flags = ["-O2", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", f"-I{SOURCES}"]
    command = [needs.program(compiler, package), *flags, *arguments, "-pthread", "-ldl"]
    if BUILDS_VARIABLE not in os.environ:
        subprocess.run([*command, "-o", output], check=True)
        return output
    built = Path(os.environ[BUILDS_VARIABLE], _digest(command))
    with built.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            subprocess.run([*command, "-o", built.with_suffix(".new")], check=True)
            built.with_suffix(".new").rename(built)
    Path(output).unlink(missing_ok=True)
    shutil.copy(built, output)
    return output


def _digest(command):
    files = [Path(word).read_bytes() for word in command[1:] if os.path.isfile(word)]
    return hashlib.sha256(repr([*map(str, command), files]).encode()).hexdigest()
