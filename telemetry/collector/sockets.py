"""Sockets in folders that others can write to."""

import errno
import os
import socket
import stat
from contextlib import suppress


def bind_for_everyone(listener: socket.socket, folder: int, name: str) -> None:
    """Whoever can reach it may connect, whatever the mask and the folder's ACL. Raises OSError."""
    # Through the descriptor, since a socket's address has only 107 bytes.
    mask = os.umask(0o111)
    try:
        listener.bind(f"/proc/self/fd/{folder}/{name}")
    finally:
        os.umask(mask)
    try:
        os.getxattr(folder, "system.posix_acl_default")
    except OSError:
        return  # As a rule, there is none.
    _shed_acl(folder, name)


def _shed_acl(folder: int, name: str) -> None:
    # The name could be a link by now, which a chmod would follow.
    bound = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    try:
        status = os.fstat(bound)
        is_ours = status.st_uid == os.geteuid() and status.st_nlink == 1
        if not (is_ours and stat.S_ISSOCK(status.st_mode)):
            raise PermissionError(errno.EPERM, f"{name} was replaced")
        with suppress(OSError):  # One that the mode can express is not stored.
            os.removexattr(f"/proc/self/fd/{bound}", "system.posix_acl_access")
        os.chmod(f"/proc/self/fd/{bound}", 0o666)
    finally:
        os.close(bound)
