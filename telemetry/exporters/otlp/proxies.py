"""Chooses the proxy for a target, by one rule for HTTP and gRPC."""

import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from telemetry.config import Target
from telemetry.exporters.otlp.credentials import SetupError

CHECK_VARIABLES = "check HTTP_PROXY, HTTPS_PROXY and ALL_PROXY"
UNUSABLE = "the proxy settings cannot be used", CHECK_VARIABLES
CHECK_PROXY = "check the proxy, HTTP_PROXY, HTTPS_PROXY and NO_PROXY"


def proxy_for(target: Target) -> str | None:
    """Its URL, which may hold credentials."""
    url, proxies = urlsplit(target.endpoint), getproxies_environment()
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    if is_loopback(host):  # A proxy's loopback is not ours.
        return None
    for entry in proxies.get("no", "").lower().split(","):
        if _exempts(entry.strip().removeprefix(f"{url.scheme}://"), host, port):
            return None
    # gRPC is always tunnelled, and its other clients look at HTTPS_PROXY first.
    kinds = ("https", "http", "all") if target.protocol == "grpc" else (url.scheme, "all")
    proxy = next((proxies[kind] for kind in kinds if kind in proxies), None)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def origin_of(proxy: str) -> str:
    """Always with a port. Raises SetupError."""
    with suppress(ValueError):
        url = urlsplit(proxy)
        if re.fullmatch(r"[\w.:-]+", host := url.hostname or "", re.ASCII):
            port = url.port or (443 if url.scheme == "https" else 80)
            return f"{url.scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    raise SetupError(*UNUSABLE)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _exempts(entry: str, host: str, port: int) -> bool:
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port != str(port):
            return False
    if entry in ("", "*"):
        return entry == "*"
    try:
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removeprefix("*")
        return host == domain or host.endswith(f".{domain.removeprefix('.')}")
