"""Decides where each signal goes, from the file and the OTEL_* variables."""

from telemetry.config import addresses
from telemetry.config.keys import CONNECTION, DEFAULT_INTERVAL_S, Layer
from telemetry.config.model import DEFAULT_TIMEOUT_S, Target
from telemetry.config.otel import OtelVariables


def target_of(signal: str, file: Layer, otel: OtelVariables) -> Target | None:
    fields = _fields(signal, file)
    if not _keeps_to_the_file(signal, fields, otel):
        fields |= _fields(signal, otel.destination(signal, fields.get("protocol")))
        if "endpoint" not in fields:
            return None
        fields |= otel.connection(signal)

    if fields.get("protocol") == "grpc":
        fields["endpoint"] = addresses.with_port_and_no_path(fields["endpoint"])
    fields.setdefault("interval_s", DEFAULT_INTERVAL_S[signal])
    if (interval_s := otel.interval_s(signal)) is not None:
        fields["interval_s"] = interval_s
    fields["timeout_s"] = min(
        fields.get("timeout_s", DEFAULT_TIMEOUT_S), otel.export_timeout_s(signal)
    )
    return Target(**fields)


def _keeps_to_the_file(signal: str, fields: Layer, otel: OtelVariables) -> bool:
    """Whether the application speaks gRPC to one place, while gputap's file names another."""
    variable, protocol = otel.protocol(signal)
    if protocol != "grpc" or "endpoint" not in fields or fields.get("protocol") == "grpc":
        return False
    if "protocol" not in fields:
        otel.warn(
            variable,
            "is grpc, but gputap sends to its settings file's endpoint over HTTP; "
            "set otlp.protocol in that file to say which it should speak",
        )
    return True


def _fields(signal: str, layer: Layer) -> Layer:
    """The signal's own keys outrank those for every signal."""
    fields = {key: layer[f"otlp.{key}"] for key in CONNECTION if f"otlp.{key}" in layer}
    if "endpoint" in fields:
        fields["endpoint"] = addresses.with_signal_path(fields["endpoint"], signal)
    own = {key: f"otlp.{signal}.{key}" for key in (*CONNECTION, "interval_s")}
    fields |= {key: layer[dotted] for key, dotted in own.items() if dotted in layer}
    if signal == "logs" and "endpoint" in fields:
        fields["implied"] = own["endpoint"] not in layer
    return fields
