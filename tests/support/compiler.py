"""Builds the tests' own C, with the system's compiler since zig has no sanitizers."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from datetime import date
from pathlib import Path

from telemetry.native_hook import SOURCES
from tests.support import needs

CORE = sorted((SOURCES / "core").glob("*.c"))
# A variable, so that every worker has the same folder.
_BUILDS = "TEST_BUILDS"


def keep_builds_in(parent):
    """For today, and until any C changes, since a build's key leaves its headers out."""
    sources = sorted([*SOURCES.rglob("*.[ch]"), *Path(__file__).parents[1].rglob("*.[ch]")])
    folder = parent / _digest([date.today(), *sources, *SOURCES.rglob("exports.map")])
    for stale in set(parent.iterdir()) - {folder}:
        shutil.rmtree(stale, ignore_errors=True)
    os.environ[_BUILDS] = str(folder)


def compile_c(output, *arguments, compiler="cc", package="gcc"):
    """The same sources and flags are compiled once, and then copied."""
    flags = ["-O2", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", f"-I{SOURCES}"]
    command = [needs.program(compiler, package), *flags, *arguments, "-pthread", "-ldl"]
    if _BUILDS not in os.environ:
        subprocess.run([*command, "-o", output], check=True)
        return output
    built = Path(os.environ[_BUILDS], _digest(command))
    built.parent.mkdir(exist_ok=True)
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
