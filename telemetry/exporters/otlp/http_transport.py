"""OTLP over HTTP, as protobuf or JSON."""

import gzip
import os
import socket
import ssl
from contextlib import aclosing

import httpx2
import trio

from telemetry.config import Target
from telemetry.exporters.otlp import proxies, wire
from telemetry.exporters.otlp.credentials import SetupError, tls_context
from telemetry.exporters.otlp.http_replies import interpret
from telemetry.exporters.otlp.replies import MAX_REPLY_BYTES, Outcome, Retry, no_answer

_GZIP_LEVEL = 3


class HttpTransport:
    def __init__(self, signal: str, target: Target, proxy: str | None) -> None:
        self._signal = signal
        self._target = target
        self._proxy = proxy
        self._client: httpx2.AsyncClient | None = None

    def prepare(self, body: bytes) -> bytes:
        if self._target.protocol == "http/json":
            from telemetry.exporters.otlp.as_json import as_json  # Seldom needed.

            body = as_json(self._signal, body)
        return gzip.compress(body, _GZIP_LEVEL) if self._target.compression == "gzip" else body

    async def send(self, payload: bytes) -> Outcome:
        self._client = self._client or self._make_client()
        try:
            with trio.move_on_after(self._target.timeout_s):
                return await self._post(self._client, payload)
        except (httpx2.InvalidURL, UnicodeError):
            raise SetupError("the URL is not valid", "correct the endpoint") from None
        except (httpx2.HTTPError, OSError) as error:
            unreachable = isinstance(error, httpx2.ConnectError | httpx2.ProxyError)
            return Retry(*self._explain(error), unreachable=unreachable)
        return no_answer(self._target.timeout_s)

    async def disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    def _make_client(self) -> httpx2.AsyncClient:
        target = self._target
        form = "json" if target.protocol == "http/json" else "x-protobuf"
        headers = {"user-agent": wire.USER_AGENT} | target.headers
        # A compressed answer could expand past any cap on what is read.
        headers |= {"content-type": f"application/{form}", "accept-encoding": "identity"}
        if target.compression == "gzip":
            headers["content-encoding"] = "gzip"
        if self._proxy:
            proxies.origin_of(self._proxy)  # httpx2 takes anything for a host's name.
        verify: ssl.SSLContext | bool = True
        if target.origin.startswith("https:"):
            verify = tls_context(target)
        elif not self._proxy:
            # Never used, so it need trust nobody. Loading certificates costs 50 ms and megabytes.
            verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            return httpx2.AsyncClient(
                headers=headers, verify=verify, timeout=None, proxy=self._proxy, trust_env=False
            )
        except (ValueError, ImportError, OSError, httpx2.InvalidURL):
            raise SetupError(*proxies.UNUSABLE) from None

    async def _post(self, client: httpx2.AsyncClient, payload: bytes) -> Outcome:
        reply = bytearray()
        async with (
            client.stream("POST", self._target.endpoint, content=payload) as response,
            aclosing(response.aiter_raw()) as chunks,
        ):
            async for chunk in chunks:
                reply += chunk
                if len(reply) > MAX_REPLY_BYTES:
                    break
        return interpret(response.status_code, response.headers, bytes(reply))

    def _explain(self, error: BaseException) -> tuple[str, str]:
        """In our own words, since an exception's text may quote the request."""
        by_proxy = self._proxy and proxies.CHECK_PROXY
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, ssl.SSLCertVerificationError):
                remedy = "check the endpoint's name and otlp.certificate"
                return cause.verify_message.rstrip("."), remedy
            if isinstance(cause, ssl.SSLError):
                return f"TLS failed ({cause.reason})", "check the scheme and the certificates"
            if isinstance(cause, socket.gaierror):
                return str(cause.strerror), by_proxy or "check the endpoint's host name"
            if isinstance(cause, OSError) and cause.errno:
                remedy = by_proxy or "check the endpoint and that the backend is up"
                return os.strerror(cause.errno), remedy
            if isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            else:
                cause = cause.__cause__ or cause.__context__
        if isinstance(error, httpx2.ProxyError):
            return "the proxy refused", proxies.CHECK_PROXY
        remedy = "check the scheme, that the port is not gRPC's, and any client certificate"
        return "the connection ended with no HTTP answer", remedy
