"""Unpacks a C struct in one call. There are thousands a second, and cffi goes field by field."""

import struct

from telemetry.native_hook.bindings import ffi

_CODES = {"uint16_t": "H", "uint32_t": "I", "uint64_t": "Q", "int64_t": "q", "double": "d"}


def layout_of(name: str, fields: str) -> struct.Struct:
    """For these fields of one of the reader's structs, which must be in its order."""
    whole, codes = ffi.new(f"{name} *"), "="
    for path in (field.split(".") for field in fields.split()):
        code = _CODES[ffi.typeof(ffi.addressof(whole, *path)).item.cname]
        codes += f"{ffi.offsetof(name, *path) - struct.calcsize(codes)}x{code}"
    return struct.Struct(f"{codes}{ffi.sizeof(name) - struct.calcsize(codes)}x")
