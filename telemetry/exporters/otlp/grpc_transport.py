"""OTLP over gRPC. grpcio is an extra, so it is imported only for the first request."""

import math
import re
import ssl
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import trio

from telemetry.config import Target
from telemetry.exporters.otlp import proxies, wire
from telemetry.exporters.otlp.credentials import SetupError, basic_credentials, tls_context
from telemetry.exporters.otlp.grpc_library import load_grpc
from telemetry.exporters.otlp.grpc_replies import CHECK_ENDPOINT, interpret
from telemetry.exporters.otlp.replies import (
    MAX_REPLY_BYTES,
    Outcome,
    Retry,
    no_answer,
    read_success,
)
from telemetry.exporters.otlp.signals import grpc_method

if TYPE_CHECKING:
    import grpc

_OPTIONS: dict[str, str | int] = {
    "grpc.max_receive_message_length": MAX_REPLY_BYTES,
    # Retries are ours to time: no policy from DNS, nor an old channel's wait to reconnect.
    "grpc.service_config_disable_resolution": 1,
    "grpc.use_local_subchannel_pool": 1,
}
# Our own timeout comes first, and so is never taken for the backend's DEADLINE_EXCEEDED.
_DEADLINE_MARGIN_S = 0.1
# gRPC keeps some names for itself, and grpcio raises a TypeError at those.
_HEADER_NAME = re.compile(r"(?!grpc-|connection$)[a-z0-9_.-]+")


class GrpcTransport:
    def __init__(self, signal: str, target: Target, proxy: str | None) -> None:
        self._method = grpc_method(signal)
        self._target = target
        self._proxy = proxy
        self._channel: grpc.Channel | None = None

    def prepare(self, body: bytes) -> bytes:
        return body

    async def send(self, payload: bytes) -> Outcome:
        metadata = _metadata(self._target)
        if not self._channel:
            await load_grpc()
            self._channel = self._open_channel()
        outcome: Outcome = no_answer(self._target.timeout_s)
        hang_up = True  # Which alone ends a call that is abandoned.
        try:
            with trio.move_on_after(self._target.timeout_s):
                outcome = await trio.to_thread.run_sync(
                    self._call, self._channel, payload, metadata, abandon_on_cancel=True
                )
                hang_up = isinstance(outcome, Retry) and outcome.unreachable
        finally:
            if hang_up:
                await self.disconnect()
        return outcome

    async def disconnect(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()

    def _call(
        self, channel: "grpc.Channel", payload: bytes, metadata: tuple[tuple[str, str | bytes], ...]
    ) -> Outcome:
        import grpc

        limit_s = self._target.timeout_s + _DEADLINE_MARGIN_S
        export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(self._method)
        try:
            reply = export(payload, None if limit_s == math.inf else limit_s, metadata)
        except grpc.RpcError as error:
            trailers = {each.key: each.value for each in error.trailing_metadata() or ()}
            return interpret(error.code().name, error.details() or "", trailers, bool(self._proxy))
        return read_success(reply, CHECK_ENDPOINT)

    def _open_channel(self) -> "grpc.Channel":
        import grpc

        target, url = self._target, urlsplit(self._target.origin)
        address = url.netloc if url.port else f"{url.netloc}:{443 if url.scheme == 'https' else 80}"
        agent = target.headers.get("user-agent", wire.USER_AGENT)
        options = _OPTIONS | _proxy_options(self._proxy) | {"grpc.primary_user_agent": agent}
        compression = grpc.Compression.Gzip if target.compression == "gzip" else None
        if url.scheme != "https":
            return grpc.insecure_channel(f"dns:///{address}", [*options.items()], compression)
        tls_context(target)  # For its errors: grpcio would not say which file is wrong.
        credentials = grpc.ssl_channel_credentials(
            # Left to itself, grpcio trusts a list of its own and not the system's.
            _read(target.certificate or ssl.get_default_verify_paths().cafile),
            _read(target.client_certificate and (target.client_key or target.client_certificate)),
            _read(target.client_certificate),
        )
        return grpc.secure_channel(
            f"dns:///{address}", credentials, [*options.items()], compression
        )


def _metadata(target: Target) -> tuple[tuple[str, str | bytes], ...]:
    headers = {name: value for name, value in target.headers.items() if name != "user-agent"}
    if credentials := basic_credentials(target.endpoint):
        headers["authorization"] = f"Basic {credentials}"
    if not all(_HEADER_NAME.fullmatch(name) and "\t" not in headers[name] for name in headers):
        raise SetupError(
            "gRPC cannot carry one of the OTLP headers",
            "use letters, digits and hyphens in names, no tabs in values, "
            "and no header named connection or grpc-*",
        )
    return tuple(
        (name, value.encode() if name.endswith("-bin") else value)
        for name, value in headers.items()
    )


def _proxy_options(proxy: str | None) -> dict[str, str | int]:
    if not proxy:
        return {"grpc.enable_http_proxy": 0}
    origin = proxies.origin_of(proxy)
    if not origin.startswith("http:"):  # grpcio would go round it.
        raise SetupError("gRPC needs a proxy whose URL begins with http:", proxies.CHECK_VARIABLES)
    options: dict[str, str | int] = {"grpc.http_proxy": origin}
    if credentials := basic_credentials(proxy):
        options["grpc.http_connect_headers"] = f"Proxy-Authorization:Basic {credentials}"
    return options


def _read(path: str | None) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}", "name a PEM file") from None
