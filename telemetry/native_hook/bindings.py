"""The one module that touches cffi. The build takes its declarations from the C headers."""

import os
import runpy
from functools import cache
from typing import TYPE_CHECKING, Any

from telemetry.native_hook import built_file, library_path

if TYPE_CHECKING:
    from cffi import FFI

ffi: "FFI" = runpy.run_path(str(built_file("declarations.cffi")))["ffi"]

# The C library's functions, and every constant.
c: Any = ffi.dlopen(None)


@cache
def reader_library() -> Any:
    return ffi.dlopen(str(library_path("reader")))


@cache
def synth_library() -> Any:
    return ffi.dlopen(str(library_path("synth")))


def last_os_error() -> OSError:
    return OSError(ffi.errno, os.strerror(ffi.errno))
