"""The one module that touches cffi. Declarations come from the C headers themselves."""

import os
import re
from functools import cache
from typing import Any

import cffi

from telemetry.native_hook import SOURCES, library_path

_NOT_FOR_CFFI = re.compile(r"^(#|static_assert).*$", re.MULTILINE)

ffi = cffi.FFI()


def _declare(header: str) -> None:
    ffi.cdef(_NOT_FOR_CFFI.sub("", (SOURCES / header).read_text()))


_declare("ring_abi.h")
ffi.cdef("int inotify_init1(int flags); int inotify_add_watch(int, const char *, uint32_t);")
ffi.cdef("int inotify_rm_watch(int, int);")

# The C library's functions, and every constant declared so far.
c: Any = ffi.dlopen(None)


@cache
def reader_library() -> Any:
    _declare("reader/reader.h")
    _declare("reader/flight.h")
    _declare("reader/op_times.h")
    _declare("spans/spans.h")
    return ffi.dlopen(str(library_path("reader")))


@cache
def synth_library() -> Any:
    _declare("synth/synth.h")
    _declare("synth/trouble.h")
    return ffi.dlopen(str(library_path("synth")))


def last_os_error() -> OSError:
    return OSError(ffi.errno, os.strerror(ffi.errno))
