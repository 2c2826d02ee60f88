"""A command's side of a call with a running hook; core/calls.h has the other.

The hook is part of a workload, so nothing that it sends is trusted.
"""

import fcntl
import os
import secrets
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from telemetry.collector.directory import opened_folder
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.sockets import bind_for_everyone

_ANSWER_S = 10.0
_LIVENESS_S = 0.2
_HEADING = struct.Struct("=II")
_MAX_MESSAGE_BYTES = _HEADING.size + 32768
_CREDENTIALS = struct.Struct("=iII")


class EngagedError(Exception):
    """Another command is in a call with this hook."""


class Message(NamedTuple):
    kind: int
    number: int
    body: bytes


class Call:
    def __init__(self, line: socket.socket) -> None:
        self._line = line

    def receive(self, deadline: float) -> Message:
        """Raises TimeoutError at the monotonic `deadline`, and EOFError if the hook has gone."""
        if (left_s := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._line.settimeout(left_s)
        try:
            data = self._line.recv(_MAX_MESSAGE_BYTES)
        except ConnectionError:
            raise EOFError from None
        if len(data) < _HEADING.size:
            raise EOFError
        kind, number = _HEADING.unpack_from(data)
        return Message(kind, number, data[_HEADING.size :])


@contextmanager
def call_hook(path: Path, segment: SegmentFile, request: bytes) -> Iterator[Call]:
    """Leaving withdraws the request. Raises EngagedError, TimeoutError, EOFError and OSError."""
    with ExitStack() as stack:
        with opened_folder(path.parent) as folder:
            stack.enter_context(_sole_caller(folder, path.name))
            with _listening(folder, f"{path.stem}.call") as listener:
                segment.reader.request_call(secrets.randbits(64) | 1)
                line = stack.enter_context(_accept(listener, segment))
        try:
            line.send(request, socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise EOFError from None
        yield Call(line)


@contextmanager
def _sole_caller(folder: int, name: str) -> Iterator[None]:
    """A record lock, which does not meet the whole-file lock that shows the process to be alive."""
    file = os.open(name, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1)
        except (BlockingIOError, PermissionError):
            raise EngagedError from None
        yield
    finally:
        os.close(file)


@contextmanager
def _listening(folder: int, name: str) -> Iterator[socket.socket]:
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)  # Left by a command that was killed.
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            # The folder's owner must get in, whoever we are. The folder keeps others out.
            bind_for_everyone(listener, folder, name)
            listener.listen()
            yield listener
    finally:
        with suppress(OSError):
            os.unlink(name, dir_fd=folder)


def _accept(listener: socket.socket, segment: SegmentFile) -> socket.socket:
    listener.settimeout(_LIVENESS_S)
    deadline = time.monotonic() + _ANSWER_S
    while time.monotonic() < deadline:
        if not segment.is_alive():
            raise EOFError
        with suppress(TimeoutError):
            line, _ = listener.accept()
            peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            if _CREDENTIALS.unpack(peer)[1] == segment.uid:
                return line
            line.close()
    raise TimeoutError
