"""Tries a target once, with an export that holds nothing."""

from contextlib import suppress

from msgspec import Struct

from telemetry.config import Target
from telemetry.exporters.otlp.credentials import SetupError, secrets_of
from telemetry.exporters.otlp.endpoint import transport_for
from telemetry.exporters.otlp.proxies import origin_of, proxy_for
from telemetry.exporters.otlp.replies import Accepted, Retry, quote

_BAD_REQUEST = ("HTTP 400", "HTTP 422", "gRPC INVALID_ARGUMENT")


class Trial(Struct, frozen=True):
    """None of it holds a secret."""

    proxy: str  # Empty if there was none.
    cause: str = ""  # Empty if the export was accepted.
    remedy: str = ""
    may_want_data: bool = False  # It may have been refused only for being empty.


async def try_empty_export(signal: str, target: Target) -> Trial:
    """`signal` is "metrics", "spans" or "logs". It takes the target's timeout at most."""
    proxy, shown = proxy_for(target), ""
    with suppress(SetupError):
        shown = origin_of(proxy) if proxy else ""
    transport = transport_for(signal, target, proxy)
    try:
        outcome = await transport.send(transport.prepare(b""))
    except SetupError as error:
        outcome = Retry(*error.args)
    finally:
        await transport.disconnect()
    if isinstance(outcome, Accepted):
        return Trial(shown)
    words = quote(outcome.message, secrets_of(target, proxy))
    cause = f"{outcome.cause} ({words})" if words else outcome.cause
    return Trial(shown, cause, outcome.remedy, outcome.cause in _BAD_REQUEST)
