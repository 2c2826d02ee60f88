"""Parses the places that gputap sends to, or listens at."""

import re
from urllib.parse import urlsplit

from telemetry.config.values import BadValueError, quoted

_HOST = r"[\w.-]{1,253}|\[[0-9A-Fa-f:.]{2,45}(?:%[\w.-]{1,32})?\]"


def url(text: str) -> str:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in text or not text.isprintable():
        raise BadValueError(f"is {quoted(text)}; use a URL such as http://localhost:4318")
    return text


def grpc_url(text: str, *, insecure: bool) -> str:
    """gRPC's endpoints may lack a scheme, and only then does `insecure` count."""
    bare = text.removeprefix("dns:///")
    if re.fullmatch(rf"(?:{_HOST})(?::[0-9]+)?", bare, re.ASCII):
        text = f"{'http' if insecure else 'https'}://{bare}"
    try:
        return url(text)
    except BadValueError:
        raise BadValueError(
            f"is {quoted(text)}; use HOST:PORT, or a URL such as http://localhost:4317"
        ) from None


def with_port_and_no_path(endpoint: str) -> str:
    parts = urlsplit(endpoint)
    port = "" if parts.port else ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(':')}{port}"


def with_signal_path(endpoint: str, signal: str) -> str:
    parts = urlsplit(endpoint)
    return parts._replace(path=f"{parts.path.rstrip('/')}/v1/{signal}").geturl()


def listen_address(text: str) -> tuple[str, int]:
    """`:9464` is refused, since some programs take it for every address, and some for loopback."""
    match = re.fullmatch(rf"(?:({_HOST}):)?([0-9]{{1,5}})", text, re.ASCII)
    if not match or int(match[2]) > 65535:
        raise BadValueError(
            f"is {quoted(text)}; use a port such as 9464, which is on loopback, "
            "or HOST:PORT such as 0.0.0.0:9464 or [::]:9464"
        )
    return (match[1] or "127.0.0.1").strip("[]"), int(match[2])
