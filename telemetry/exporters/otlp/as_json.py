"""Turns a request into OTLP's JSON: protobuf's own, but with ids in hex and enums as numbers."""

from base64 import b64decode
from typing import Any

import msgspec
from google.protobuf.json_format import MessageToDict

from telemetry.exporters.otlp.signals import decode_request

_IDS = ("traceId", "spanId", "parentSpanId")


def as_json(signal: str, body: bytes) -> bytes:
    request = MessageToDict(decode_request(signal, body), use_integers_for_enums=True)
    _spell_ids_in_hex(request)
    return msgspec.json.encode(request)


def _spell_ids_in_hex(message: dict[str, Any]) -> None:
    for key, value in message.items():
        if key in _IDS:
            message[key] = b64decode(value).hex()
        elif key != "attributes":  # The bulk of a request, and they hold no ids.
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, dict):
                    _spell_ids_in_hex(child)
