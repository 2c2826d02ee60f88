"""Builds the double of AMD's aqlprofile library. Nothing finds it unless a test asks."""

import functools
import hashlib
import os
import subprocess
from pathlib import Path

from tests.rocm_sim import rig

HERE = Path(__file__).parent
NAME = "libhsa-amd-aqlprofile64.so"


@functools.cache
def folder(*, first_version_only=False):
    """The folder to put on LD_LIBRARY_PATH."""
    rig.require()
    sources = [HERE / "library.c"] if first_version_only else sorted(HERE.glob("*.c"))
    inputs = [*sources, *sorted(HERE.glob("*.h")), HERE.parent / "sim/pm4.h"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    built = rig.PREFIX.with_name("build") / "aqlprofile" / digest[:16]
    if not (built / NAME).exists():
        built.mkdir(parents=True, exist_ok=True)
        scratch = built / str(os.getpid())
        subprocess.run(
            [
                *("cc", "-std=gnu11", "-D_GNU_SOURCE", "-O1", "-g", "-Wall", "-Wextra", "-Werror"),
                *("-Wno-unused-parameter", "-fno-strict-aliasing", "-fvisibility=hidden"),
                *("-shared", "-fPIC", "-idirafter", rig.PREFIX / "include", "-o", scratch),
                *(*sources, f"-L{rig.PREFIX}/lib", "-lhsa-runtime64"),
            ],
            check=True,
        )
        scratch.replace(built / NAME)
    return str(built)
