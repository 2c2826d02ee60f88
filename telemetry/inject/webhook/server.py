"""What the injector answers at each path: reviews over TLS, and the switch in plain HTTP."""

import socket
from collections.abc import Mapping

import msgspec
import trio

from telemetry.http_server import Exchange, serve_http
from telemetry.inject.kubernetes.selection import INJECT
from telemetry.inject.webhook import review, switch
from telemetry.inject.webhook.certificate import Certificate
from telemetry.inject.webhook.model import Setup

MAX_REVIEW_BYTES = 1 << 20
# Of brackets and commas. Each stands for a value, which takes hundreds of bytes as it is patched.
MAX_REVIEW_MARKS = 50_000
_REVIEWS_AT_ONCE = 8

# The API server picks the path by the namespace's label, so we need no right to read it.
_LABELS_BY_PATH = {"/labelled": {INJECT: "true"}, "/unlabelled": {}}


async def serve(
    secure: socket.socket,
    plain: socket.socket,
    certificate: Certificate,
    constraints_of: review.ConstraintSource,
    setup: Setup,
) -> None:
    """Until cancelled."""
    reviewing = trio.CapacityLimiter(_REVIEWS_AT_ONCE)

    async def judge(body: bytes, labels: Mapping[str, str]) -> bytes | None:
        async with reviewing:
            try:
                request = msgspec.json.decode(body, type=review.Review).request
            except (ValueError, RecursionError):
                return None
            return await review.answer(request, labels, constraints_of, setup)

    async def admit(exchange: Exchange) -> None:
        body = await exchange.read_body(MAX_REVIEW_BYTES)
        if (labels := _LABELS_BY_PATH.get(exchange.path)) is None:
            return await exchange.say(404, f"Try {' or '.join(_LABELS_BY_PATH)}.")
        if sum(map(body.count, b",[{")) > MAX_REVIEW_MARKS:
            return await exchange.say(413, "That holds more values than a pod does.")
        if (answer := await judge(body, labels)) is None:
            return await exchange.say(400, "That is not an AdmissionReview.")
        return await _say_json(exchange, answer)

    async def tell(exchange: Exchange) -> None:
        if exchange.path == switch.PATH:
            await _say_json(exchange, msgspec.json.encode(switch.Switch.of(setup.policy)))
        elif exchange.path == "/healthz":
            await exchange.say(200, "ok")
        else:
            await exchange.say(404, f"Try {switch.PATH} or /healthz.")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(serve_http, secure, admit, ["POST"], certificate.context)
        nursery.start_soon(serve_http, plain, tell)


async def _say_json(exchange: Exchange, body: bytes) -> None:
    await exchange.say(200, body.decode(), {"Content-Type": "application/json"})
