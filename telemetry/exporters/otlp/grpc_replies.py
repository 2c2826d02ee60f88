"""What a gRPC status other than OK means."""

from collections.abc import Mapping

from google.protobuf.any_pb2 import Any
from google.protobuf.duration_pb2 import Duration
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from telemetry.exporters.otlp.proxies import CHECK_PROXY
from telemetry.exporters.otlp.replies import CHECK_CREDENTIALS, Refused, Retry

CHECK_ENDPOINT = "check that the endpoint is that of an OTLP/gRPC receiver"

_RETRYABLE = (
    "CANCELLED",
    "DEADLINE_EXCEEDED",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNAVAILABLE",
    "DATA_LOSS",
)
_REMEDIES = {
    "UNAUTHENTICATED": CHECK_CREDENTIALS,
    "PERMISSION_DENIED": CHECK_CREDENTIALS,
    "UNIMPLEMENTED": CHECK_ENDPOINT,
}
# grpcio reports its own failures as if the backend had sent them. Only its words tell them apart.
_NO_CONNECTION = ("failed to connect to all addresses", "errors resolving", "DNS resolution failed")
_ANSWER_TOO_LARGE = "CLIENT: Received message larger than max"
_HOST_NAME = "check the endpoint's host name"
# What to look for in those words; the cause and the remedy.
_CONNECTION_FAULTS = {
    "proxy returned": ("the proxy refused", CHECK_PROXY),
    "resol": ("the host name is not known", _HOST_NAME),
    "Connection refused": ("Connection refused", "check the endpoint and that the backend is up"),
    "CERTIFICATE_VERIFY_FAILED": ("its certificate is not trusted", "check otlp.certificate"),
    "erification": ("its certificate is for another name", _HOST_NAME),
    "andshake failed": ("TLS failed", "check the scheme and the certificates"),
}


def interpret(
    code: str, message: str, trailers: Mapping[str, str | bytes], by_proxy: bool
) -> Refused | Retry:
    if code == "UNAVAILABLE" and message.startswith(_NO_CONNECTION):
        return _no_connection(message, by_proxy)
    after_s = _retry_delay_s(trailers.get("grpc-status-details-bin"))
    if code in _RETRYABLE or (code == "RESOURCE_EXHAUSTED" and after_s is not None):
        return Retry(f"gRPC {code}", "check the backend", message, after_s or 0)
    if _ANSWER_TOO_LARGE in message:
        return Refused("its answer was too large", CHECK_ENDPOINT)
    # The same code also stands for a quota that is used up, where smaller requests would not help.
    too_large = code == "RESOURCE_EXHAUSTED" and any(
        words in message for words in ("larger than max", "exceeds maximum size")
    )
    return Refused(f"gRPC {code}", _REMEDIES.get(code, "see its log"), message, too_large)


def _no_connection(message: str, by_proxy: bool) -> Retry:
    for words, (cause, remedy) in _CONNECTION_FAULTS.items():
        if words in message:
            blames_proxy = by_proxy and words in ("resol", "Connection refused")
            return Retry(cause, CHECK_PROXY if blames_proxy else remedy, unreachable=True)
    remedy = "check the scheme, that the port is gRPC's, and any client certificate"
    return Retry("no gRPC connection", remedy, message.rpartition(": ")[2], unreachable=True)


def _retry_delay_s(status: str | bytes | None) -> float | None:
    """From the RetryInfo among the details of a google.rpc.Status, if there is one."""
    if not isinstance(status, bytes):
        return None
    try:
        for detail in map(Any.FromString, _fields(status, 3)):
            if detail.type_url.endswith("/google.rpc.RetryInfo"):
                delay = Duration.FromString(b"".join(_fields(detail.value, 1)))
                return delay.seconds + delay.nanos / 1e9
    except DecodeError:
        pass
    return None


def _fields(message: bytes, number: int) -> list[bytes]:
    """Reading two fields by their numbers saves a dependency."""
    fields = UnknownFieldSet(Empty.FromString(message))
    found = (fields[i].data for i in range(len(fields)) if fields[i].field_number == number)
    return [data for data in found if isinstance(data, bytes)]
