"""Where the three signals differ on the wire."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # It takes megabytes.
    from google.protobuf.message import Message

_PACKAGES = {"metrics": "metrics", "spans": "trace", "logs": "logs"}


def grpc_method(signal: str) -> str:
    package = _PACKAGES[signal]
    return f"/opentelemetry.proto.collector.{package}.v1.{package.title()}Service/Export"


def decode_request(signal: str, body: bytes) -> "Message":
    package = _PACKAGES[signal]
    module = import_module(f"opentelemetry.proto.collector.{package}.v1.{package}_service_pb2")
    request: Message = getattr(module, f"Export{package.title()}ServiceRequest").FromString(body)
    return request
