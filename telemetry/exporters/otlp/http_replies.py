"""What an answer over HTTP means."""

import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

import msgspec
from msgspec import Struct

from telemetry.exporters.otlp.proxies import CHECK_PROXY
from telemetry.exporters.otlp.replies import (
    CHECK_CREDENTIALS,
    MAX_REPLY_BYTES,
    Accepted,
    Outcome,
    Refused,
    Retry,
    read_success,
)

_RETRYABLE = (429, 502, 503, 504)
_CHECK_ENDPOINT = "check that the endpoint is that of an OTLP/HTTP receiver"
_REMEDIES = {401: CHECK_CREDENTIALS, 403: CHECK_CREDENTIALS, 407: CHECK_PROXY} | dict.fromkeys(
    (301, 302, 303, 307, 308, 404, 405, 415), _CHECK_ENDPOINT
)


class _JsonPartial(Struct, frozen=True, rename="camel"):
    rejected_spans: int = 0
    rejected_data_points: int = 0
    rejected_log_records: int = 0
    error_message: str | None = None


class _JsonSuccess(Struct, frozen=True, rename="camel"):
    partial_success: _JsonPartial | None = None


class _JsonStatus(Struct, frozen=True):
    message: str


def interpret(status: int, headers: Mapping[str, str], body: bytes) -> Outcome:
    content_type = headers.get("content-type", "")
    if len(body) > MAX_REPLY_BYTES:
        return Refused("its answer was too large", _CHECK_ENDPOINT)
    if not 200 <= status < 300:
        cause, message = f"HTTP {status}", _error_message(content_type, body)
        if status in _RETRYABLE:
            return Retry(cause, "check the backend's load", message, _retry_after_s(headers))
        # The Collector says this with a 400.
        too_large = status == 413 or (status == 400 and "request body too large" in message)
        return Refused(cause, _REMEDIES.get(status, "see its log"), message, too_large)
    if "html" in content_type:
        return Refused("it answered with a web page", _CHECK_ENDPOINT)
    if "protobuf" in content_type:
        return read_success(body, _CHECK_ENDPOINT)
    return _read_json_success(body) if "json" in content_type else Accepted()


def _read_json_success(body: bytes) -> Accepted:
    try:
        # Not strict, since 64-bit numbers come as strings.
        partial = msgspec.json.decode(body, type=_JsonSuccess, strict=False).partial_success
    except (ValueError, RecursionError, msgspec.DecodeError):
        partial = None  # Some backends say that all is well in a JSON of their own.
    if not partial:
        return Accepted()
    rejected = partial.rejected_spans + partial.rejected_data_points + partial.rejected_log_records
    return Accepted(rejected, partial.error_message or "")


def _error_message(content_type: str, body: bytes) -> str:
    if "protobuf" in content_type:
        return _status_message(body)
    try:
        return msgspec.json.decode(body, type=_JsonStatus).message
    except (ValueError, RecursionError, msgspec.DecodeError):
        return "" if "html" in content_type else body.decode(errors="replace")


def _status_message(body: bytes) -> str:
    # These take megabytes, and most collectors never get here.
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess

    try:
        # google.rpc.Status too is a number and then a message, and this saves a dependency.
        return ExportTracePartialSuccess.FromString(body).error_message
    except DecodeError:
        return ""


def _retry_after_s(headers: Mapping[str, str]) -> float:
    text = headers.get("retry-after", "")
    try:
        date = parsedate_tz(text)
        return mktime_tz(date) - time.time() if date else int(text)
    except (ValueError, OverflowError):
        return 0
