"""What /proc shows of a process that holds a GPU. One that ends or is closed to us holds none."""

import os
import re
from contextlib import suppress
from itertools import islice
from typing import Literal

from msgspec import Struct

Vendor = Literal["amd", "nvidia"]

# By the end of the path, since a process may have another root.
_DEVICE = re.compile(rb"/dev/(?:(kfd)|nvidia[0-9]+)(?: \(deleted\))?$", re.MULTILINE)
_SEGMENT = re.compile(rb"(?P<directory>/.*)/[0-9]+/(?P<id>[0-9a-f]{32})\.seg(?P<removed> .*)?")
_OWN_PID = re.compile(rb"^NSpid:.*\t([0-9]+)$", re.MULTILINE)

_VARIABLES = (b"GPUTAP_", b"HSA_TOOLS_", b"LD_PRELOAD")
_LIBRARIES = (b"libgputap_", b"librocprofiler-")
_FORKED_WITHOUT_EXEC = 0x40
_MAX_DESCRIPTORS, _MAX_FILE_BYTES = 4096, 16 << 20


class MappedSegment(Struct, frozen=True):
    directory: bytes  # As the process's own mounts have it.
    hex_id: str
    is_removed: bool


class Holder(Struct, frozen=True):
    pid: int
    own_pid: int  # As it sees it.
    uid: int
    executable: bytes
    vendor: Vendor
    forked_from: int | None  # Its parent, unless it has run a program of its own since.
    libraries: list[bytes]  # The hooks and rocprofiler, if it has them.
    segments: list[MappedSegment]
    environment: dict[bytes, bytes]  # As it started. Only the variables that bear on the hooks.


def pids() -> set[int]:
    with suppress(OSError):
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}
    return set()


def our_pid() -> int | None:
    """As this /proc has it, which may be another PID namespace's."""
    with suppress(OSError):
        return int(os.readlink("/proc/self"))
    return None


def owner_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.stat(f"/proc/{pid}").st_uid
    return None


def parent_of(pid: int) -> int | None:
    with suppress(OSError, ValueError):
        return _stat(pid)[1]
    return None


def opened_gpu(pid: int) -> Vendor | None:
    """Unlike a look at its mappings, this takes no lock that the process could wait for."""
    with suppress(OSError), os.scandir(b"/proc/%d/fd" % pid) as descriptors:
        for descriptor in islice(descriptors, _MAX_DESCRIPTORS):
            with suppress(FileNotFoundError):
                if vendor := _vendor_in(os.readlink(descriptor.path)):
                    return vendor
    return None


def holder(pid: int) -> Holder | None:
    """None unless it has a GPU open or mapped."""
    with suppress(OSError, ValueError):
        vendor, maps = opened_gpu(pid), _read(pid, "maps")
        if maps and (vendor := vendor or _vendor_in(maps)):
            return _describe(pid, vendor, maps)
    return None


def _describe(pid: int, vendor: Vendor, maps: bytes) -> Holder:
    name, parent, flags = _stat(pid)
    own_pid = _OWN_PID.search(_read(pid, "status"))
    paths = {line.split(maxsplit=5)[-1] for line in maps.split(b"\n") if line}
    entries = (entry.partition(b"=") for entry in _read(pid, "environ").split(b"\0"))
    return Holder(
        pid=pid,
        own_pid=int(own_pid[1]) if own_pid else pid,
        uid=os.stat(f"/proc/{pid}").st_uid,
        executable=name,
        vendor=vendor,
        forked_from=parent if flags & _FORKED_WITHOUT_EXEC else None,
        libraries=[file for file in map(os.path.basename, paths) if file.startswith(_LIBRARIES)],
        segments=[
            MappedSegment(match["directory"], match["id"].decode(), bool(match["removed"]))
            for path in paths
            if (match := _SEGMENT.fullmatch(path))
        ],
        environment={name: value for name, _, value in entries if name.startswith(_VARIABLES)},
    )


def _vendor_in(paths: bytes) -> Vendor | None:
    device = _DEVICE.search(paths)
    return None if device is None else "amd" if device[1] else "nvidia"


def _stat(pid: int) -> tuple[bytes, int, int]:
    """Its name, which may hold anything, its parent and its flags."""
    start, _, rest = _read(pid, "stat").rpartition(b")")
    _, parent, _, _, _, _, flags, *_ = rest.split()
    return start.partition(b"(")[2], int(parent), int(flags)


def _read(pid: int, name: str) -> bytes:
    content = bytearray()
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        while len(content) < _MAX_FILE_BYTES and (more := file.read(1 << 16)):
            content += more
    return bytes(content)
