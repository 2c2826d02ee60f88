"""What can come of a request, whatever the protocol."""

from collections.abc import Iterable

from msgspec import Struct

MAX_REPLY_BYTES = 4 * 2**20
CHECK_CREDENTIALS = "check the credentials in the OTLP headers"
# No partial success; or an empty one, which the OpenTelemetry Collector sends.
_ALL_IS_WELL = (b"", b"\x0a\x00")


class Accepted(Struct, frozen=True):
    """In whole or in part. It must not be sent again."""

    rejected: int = 0  # As the backend claims.
    message: str = ""  # The backend's own words.


class Refused(Struct, frozen=True):
    """The backend has none of it, and it must not be sent again as it is."""

    cause: str
    remedy: str = "see its log"
    message: str = ""  # The backend's own words.
    too_large: bool = False


class Retry(Struct, frozen=True):
    cause: str
    remedy: str
    message: str = ""  # The backend's own words, or a library's.
    after_s: float = 0
    unreachable: bool = False  # A last flush need not try again.


Outcome = Accepted | Refused | Retry


def read_success(body: bytes, check_endpoint: str) -> Accepted | Refused:
    if body in _ALL_IS_WELL:
        return Accepted()
    # These take megabytes, and most collectors never get here.
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    try:
        # The answers for metrics and logs have the same fields under other names.
        partial = ExportTraceServiceResponse.FromString(body).partial_success
    except DecodeError:
        return Refused("its answer was not OTLP", check_endpoint)
    return Accepted(partial.rejected_spans, partial.error_message)


def no_answer(timeout_s: float) -> Retry:
    return Retry(f"no answer in {timeout_s:g} s", "check the backend")


def describe(outcome: Outcome, secrets: Iterable[str]) -> str:
    """One line, which quotes no secret."""
    line = quote(outcome.message, secrets)
    detail = f" ({line})" if line else ""
    if isinstance(outcome, Accepted):
        return f"a partial success{detail}; see its log"
    return f"{outcome.cause}{detail}; {outcome.remedy}"


def quote(message: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "***")
    return "".join(filter(str.isprintable, " ".join(message.split())[:200]))
