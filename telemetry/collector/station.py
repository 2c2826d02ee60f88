"""A collector's hold on its directory: the lock, and the socket through which it answers.

A request is one line: its name, and for some a space and JSON. The answer is JSON, up to the end of
the stream. A request that the collector does not know gets an empty one.
"""

import fcntl
import os
import select
import socket
import struct
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import trio

from telemetry.collector.directory import ensure_directory, opened_folder, try_lock, unusable
from telemetry.collector.sockets import bind_for_everyone
from telemetry.errors import DirectoryError

STATUS_REQUEST = b"status\n"
DUMP_REQUEST = b"dump\n"  # Its answer alone is MessagePack.
ACTIVITY_REQUEST = b"activity\n"
LEVEL_REQUEST = b"level "

_SOCKET = "collector.sock"
_PATIENCE_S = 3.0
_MAX_CLIENTS, _MAX_CLIENTS_OF_A_USER = 32, 8
_MAX_REQUEST_BYTES = 256 << 10
_MAX_ANSWER_BYTES = 64 << 20


def _peer(connection: socket.socket | trio.socket.SocketType) -> tuple[int, int]:
    """The PID and user at the other end, as the kernel knows them."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    pid, uid, _ = struct.unpack("iII", credentials)
    return pid, uid


@contextmanager
def _connected(directory: Path) -> Iterator[socket.socket]:
    with (
        opened_folder(directory, follow_link=True) as descriptor,
        socket.socket(socket.AF_UNIX) as connection,
    ):
        connection.settimeout(_PATIENCE_S)
        # Root asks in users' directories too, where the name could be a link to any socket.
        name = os.open(_SOCKET, os.O_PATH | os.O_NOFOLLOW, dir_fd=descriptor)
        try:
            connection.connect(f"/proc/self/fd/{name}")
        finally:
            os.close(name)
        yield connection


@contextmanager
def take_station(directory: Path) -> Iterator[socket.socket]:
    """Yields the listening socket. Raises DirectoryError, also if another collector is there."""
    ensure_directory(directory)
    with ExitStack() as stack:
        try:
            descriptor = stack.enter_context(opened_folder(directory, follow_link=True))
            if not try_lock(descriptor, fcntl.LOCK_EX):
                raise DirectoryError(
                    f"{_holder(directory)} already collects from {directory}; "
                    "stop it, or set GPUTAP_DIR to another directory"
                )
            try:
                _remove_socket(descriptor)
            except PermissionError:
                raise DirectoryError(
                    f"another user's collector left {directory / _SOCKET} behind; "
                    "collect as that user, or have them remove it"
                ) from None
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            bind_for_everyone(listener, descriptor, _SOCKET)
            stack.callback(_remove_socket, descriptor)
            listener.listen()
        except OSError as error:
            raise unusable(directory, error) from None
        yield listener


def viewer_of(directory: Path) -> int:
    """The user whose processes we may see and control there; or 0, for everyone's."""
    with suppress(OSError):
        if (directory / _SOCKET).lstat().st_uid == os.geteuid():
            return 0  # Its collector is ours.
    return os.geteuid()


def whose(directory: Path) -> str:
    """Follows "processes", for one who may not see everyone's."""
    return " of yours" if viewer_of(directory) else ""


def _remove_socket(directory: int) -> None:
    try:
        os.unlink(_SOCKET, dir_fd=directory)
    except FileNotFoundError:
        pass
    except IsADirectoryError:  # Some user's, which must not keep us from starting.
        aside = f"{_SOCKET}-{os.urandom(4).hex()}"
        os.rename(_SOCKET, aside, src_dir_fd=directory, dst_dir_fd=directory)


def _holder(directory: Path) -> str:
    with suppress(OSError), _connected(directory) as connection:
        pid, uid = _peer(connection)
        # A process outside our PID namespace shows as 0.
        return f"process {pid} of user {uid}" if pid else f"a collector of user {uid}"
    return "another collector"


async def _read_request(stream: trio.SocketStream) -> bytes:
    """Empty if it is too long or unfinished, or its sender has given up."""
    request = bytearray()
    while not request.endswith(b"\n"):
        more = await stream.receive_some()
        request += more
        if not more or len(request) > _MAX_REQUEST_BYTES:
            return b""
    # One that waited while we were suspended has been reported as failed, so it must not happen.
    hang_up = select.poll()
    hang_up.register(stream.socket, select.POLLHUP)
    return b"" if hang_up.poll(0) else bytes(request)


async def answer_requests(listener: socket.socket, reply: Callable[[bytes, int], bytes]) -> None:
    """Until cancelled. `reply` is given a request, which is untrusted, and the user who sent it."""
    seats = trio.Semaphore(_MAX_CLIENTS)
    seated: Counter[int] = Counter()  # By user.

    async def answer(stream: trio.SocketStream, uid: int) -> None:
        with trio.move_on_after(_PATIENCE_S), suppress(trio.BrokenResourceError):
            if request := await _read_request(stream):
                await stream.send_all(reply(request, uid))

    async def seat(stream: trio.SocketStream) -> None:
        async with stream:
            _, uid = _peer(stream.socket)
            if seated[uid] < _MAX_CLIENTS_OF_A_USER or uid in (0, os.geteuid()):
                seated[uid] += 1
                await answer(stream, uid)
                seated[uid] -= 1
        seats.release()

    async with (
        trio.SocketListener(trio.socket.from_stdlib_socket(listener.dup())) as accepting,
        trio.open_nursery() as clients,
    ):
        while True:
            await seats.acquire()
            try:
                clients.start_soon(seat, await accepting.accept())
            except OSError:  # Out of descriptors, for now.
                seats.release()
                await trio.sleep(1)


def ask(directory: Path, request: bytes) -> bytes | None:
    """The collector's answer, or None if there is no collector. Raises TimeoutError."""
    deadline = time.monotonic() + _PATIENCE_S
    answer = bytearray()
    try:
        with _connected(directory) as connection:
            connection.sendall(request)
            while len(answer) < _MAX_ANSWER_BYTES and (chunk := connection.recv(1 << 16)):
                answer += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
    except (TimeoutError, BlockingIOError):
        raise TimeoutError from None
    except (ConnectionResetError, BrokenPipeError):
        return b""  # It hung up with the request unread.
    except OSError:
        return None
    return bytes(answer)
