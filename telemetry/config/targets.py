"""Decides where each signal goes, from the file and the OTEL_* variables."""

from msgspec.structs import replace

from telemetry.config import addresses
from telemetry.config.keys import CONNECTION, DEFAULT_INTERVAL_S, Layer
from telemetry.config.model import Target
from telemetry.config.otel import OtelVariables


def target_of(signal: str, file: Layer, otel: OtelVariables) -> Target | None:
    fields = _fields(signal, file)
    protocol_variable, protocol = otel.protocol(signal)
    if protocol == "grpc" and "endpoint" in fields and fields.get("protocol") != "grpc":
        # The application speaks gRPC to one place, and the file sends gputap's data to another.
        if "protocol" not in fields:
            otel.warn(
                protocol_variable,
                "is grpc, but gputap sends to its settings file's endpoint over HTTP; "
                "set otlp.protocol there to say which it speaks",
            )
    else:
        if protocol:
            fields["protocol"] = protocol
        fields |= _fields(signal, otel.endpoints(signal, grpc=fields.get("protocol") == "grpc"))
        if "endpoint" not in fields:
            return None
        fields |= _fields(signal, otel.connection(signal))

    if fields.get("protocol") == "grpc":
        fields["endpoint"] = addresses.with_port_and_no_path(fields["endpoint"])
    if (interval_s := otel.interval_s(signal)) is not None:
        fields["interval_s"] = interval_s
    fields.setdefault("interval_s", DEFAULT_INTERVAL_S[signal])
    target = Target(**fields)
    return replace(target, timeout_s=min(target.timeout_s, otel.export_timeout_s(signal)))


def _fields(signal: str, layer: Layer) -> Layer:
    """The signal's own keys outrank those for every signal."""
    fields = {key: layer[f"otlp.{key}"] for key in CONNECTION if f"otlp.{key}" in layer}
    if "endpoint" in fields:
        fields["endpoint"] = addresses.with_signal_path(fields["endpoint"], signal)
    own = {key: f"otlp.{signal}.{key}" for key in (*CONNECTION, "interval_s")}
    return fields | {key: layer[dotted] for key, dotted in own.items() if dotted in layer}
