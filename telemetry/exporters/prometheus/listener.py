"""The socket that `collect --listen` asks for."""

import errno
import socket

from telemetry.errors import SettingsError

_REMEDIES = {
    errno.EADDRINUSE: "stop the program that has the port, or choose another",
    errno.EACCES: "choose a port above 1023",
}


def open_listener(host: str, port: int) -> socket.socket:
    """Raises SettingsError. `::` takes IPv4 as well, or alone on a machine with no IPv6."""
    if host == "::" and not socket.has_dualstack_ipv6():
        host = "0.0.0.0"
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.socket(family)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, error) from None
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        if family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        raise _cannot_listen(host, port, error) from None
    return listener


def url_of(listener: socket.socket) -> str:
    return f"http://{_joined(*listener.getsockname()[:2])}"


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _cannot_listen(host: str, port: int, error: Exception) -> SettingsError:
    cause = getattr(error, "strerror", None) or "not a host name"
    remedy = _REMEDIES.get(getattr(error, "errno", 0), "give an address of this machine")
    return SettingsError(f"cannot listen on {_joined(host, port)}: {cause}; {remedy}")
