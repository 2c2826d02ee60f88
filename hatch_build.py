"""Builds the native libraries with zig, so that installing needs no compiler, ROCm or CUDA.

`python hatch_build.py [NAME...]` rebuilds them in place after an edit.
"""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import cffi
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NATIVE = Path(__file__).parent / "telemetry" / "native_hook"
IN_PLACE = NATIVE / "lib"

# Each library's source folders. The first holds the list of its exports.
LIBRARIES = {
    "cuda": ("cuda", "core"),
    "hsa": ("hsa", "core"),
    "publisher": ("publisher",),
    "reader": ("reader", "spans"),
    "synth": ("synth", "core"),
}

# What Python may use of the C, through cffi.
HEADERS = [
    *("ring_abi.h", "reader/reader.h", "reader/flight.h", "reader/op_times.h", "spans/spans.h"),
    *("synth/synth.h", "synth/trouble.h"),
]
FROM_LIBC = """
int inotify_init1(int flags);
int inotify_add_watch(int, const char *, uint32_t);
int inotify_rm_watch(int, int);
"""

# A launch passes through five files in some nanoseconds, so calls between them count. A
# wrapper that copied two arguments as one vector would stall on the stores that made them.
EXTRA_FLAGS = {"cuda": ["-flto", "-mno-implicit-float"], "hsa": ["-flto"]}

COMPILE = [
    *(sys.executable, "-m", "ziglang", "cc", "-target", f"{platform.machine()}-linux-gnu.2.17"),
    *("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-s", "-fPIC", "-pthread", f"-I{NATIVE}"),
    *("-Wall", "-Wextra", "-Wshadow", "-Wstrict-prototypes", "-Werror"),
]
# Without this, a prefetch for writing only reads. Processors that lack the instruction skip it.
if platform.machine() == "x86_64":
    COMPILE.append("-mprfchw")
# `defs` turns a call that glibc 2.17 lacks into an error. `nodelete` keeps our threads' code
# mapped when a runtime closes the library.
LINK = ["-shared", "-Wl,-z,defs", "-Wl,-z,nodelete"]


def build_library(name: str, folder: Path) -> Path:
    library = folder / f"libgputap_{name}.so"
    sources = [path for part in LIBRARIES[name] for path in sorted((NATIVE / part).rglob("*.c"))]
    exports = f"-Wl,--version-script={NATIVE / name / 'exports.map'}"
    # Renamed into place, since overwriting a library crashes the programs that have it loaded.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = Path(scratch, library.name)
        flags = [*COMPILE, *EXTRA_FLAGS.get(name, []), *LINK, exports]
        subprocess.run([*flags, "-o", built, *sources], check=True)
        return built.replace(library)


def build_declarations(folder: Path) -> Path:
    """Parsing the headers would otherwise take a fifth of each command's start."""
    ffi = cffi.FFI()
    for header in HEADERS:
        ffi.cdef(re.sub(r"(?m)^(#|static_assert).*$", "", (NATIVE / header).read_text()))
    ffi.cdef(FROM_LIBC)
    ffi.set_source("declarations", None)
    with redirect_stdout(None):
        ffi.emit_python_code(str(folder / "declarations.cffi"))
    return folder / "declarations.cffi"


def build_libraries(names: Iterable[str], folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        libraries = list(pool.map(lambda name: build_library(name, folder), names))
    return [*libraries, build_declarations(folder)]


class NativeLibraries(BuildHookInterface):  # type: ignore[type-arg]
    scratch: Path | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            raise RuntimeError("gputap runs on Linux only")
        if version == "editable":
            build_libraries(LIBRARIES, IN_PLACE)
            return
        # Elsewhere than in the tree, where an editable install's libraries may be in use.
        self.scratch = Path(tempfile.mkdtemp())
        for built in build_libraries(LIBRARIES, self.scratch):
            build_data["force_include"][str(built)] = f"telemetry/native_hook/lib/{built.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_2_17_{platform.machine()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.scratch:
            shutil.rmtree(self.scratch)


if __name__ == "__main__":
    build_libraries(sys.argv[1:] or LIBRARIES, IN_PLACE)
