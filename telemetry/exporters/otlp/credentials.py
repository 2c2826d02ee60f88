"""A target's certificates and secrets."""

import os
import ssl
from base64 import b64encode
from urllib.parse import parse_qsl, unquote, urlsplit

from telemetry.config import Target


class SetupError(Exception):
    """Nothing can be sent as things are. It holds the cause and the remedy, and no secret."""


def tls_context(target: Target) -> ssl.SSLContext:
    files = target.certificate
    try:
        context = ssl.create_default_context(cafile=target.certificate)
        if target.client_certificate:
            files = " and ".join(filter(None, (target.client_certificate, target.client_key)))
            # With no password at all, OpenSSL would ask for one on the workload's terminal.
            context.load_cert_chain(target.client_certificate, target.client_key, password="")
    except OSError as error:
        cause = "not usable" if isinstance(error, ssl.SSLError) else error.strerror
        raise SetupError(f"{files}: {cause}", "name PEM files with no passphrase") from None
    return context


def certificates_stamp(target: Target) -> list[tuple[int, ...]]:
    """It changes when one of the files is rewritten, replaced, or linked elsewhere."""
    stamp: list[tuple[int, ...]] = []
    for path in filter(None, (target.certificate, target.client_certificate, target.client_key)):
        try:
            found = os.stat(path)
        except OSError:
            continue
        stamp.append((found.st_dev, found.st_ino, found.st_size, found.st_ctime_ns))
    return stamp


def basic_credentials(url: str) -> str | None:
    """Those in `url`, as the Basic scheme spells them."""
    parts = urlsplit(url)
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return None if pair == ":" else b64encode(pair.encode(errors="replace")).decode()


def secrets_of(target: Target, proxy: str | None) -> set[str]:
    """What must not be repeated if the backend or the proxy quotes the request."""
    words = {word for value in target.headers.values() for word in value.split()}
    for address in (target.endpoint, proxy or ""):
        try:
            url = urlsplit(address)
        except ValueError:
            continue  # Then it was never sent.
        words |= {unquote(url.username or ""), unquote(url.password or "")}
        words |= {url.query, *(value for _, value in parse_qsl(url.query))}
        words.add(basic_credentials(address) or "")
    return words - {""}
