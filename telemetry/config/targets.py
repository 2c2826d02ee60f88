"""Decides what is exported and where, from the file and the OTEL_* variables."""

from collections.abc import Iterable

from telemetry.config import addresses
from telemetry.config.keys import CONNECTION, DEFAULT_INTERVAL_S, METRIC_SHAPE, Layer
from telemetry.config.model import DEFAULT_TIMEOUT_S, Target
from telemetry.config.otel import OtelVariables


def targets_of(signals: Iterable[str], file: Layer, otel: OtelVariables) -> dict[str, Target]:
    targets = {signal: target for signal in signals if (target := _target(signal, file, otel))}
    # Whoever turned metrics and spans off, and named no place for logs, wants no export.
    return {} if all(target.implied for target in targets.values()) else targets


def metric_shape(file: Layer, otel: OtelVariables) -> Layer:
    keys = {key: f"otlp.metrics.{key}" for key in METRIC_SHAPE}
    shape = {key: file[dotted] for key, dotted in keys.items() if dotted in file}
    return shape if _keeps_to_the_file("metrics", file, otel) else shape | otel.metric_shape()


def _target(signal: str, file: Layer, otel: OtelVariables) -> Target | None:
    fields = _fields(signal, file)
    if not _keeps_to_the_file(signal, file, otel):
        fields |= _fields(signal, otel.destination(signal, fields.get("protocol")))
        if "endpoint" in fields:
            fields |= otel.connection(signal)
    if "endpoint" not in fields:
        return None

    if fields.get("protocol") == "grpc":
        fields["endpoint"] = addresses.with_port_and_no_path(fields["endpoint"])
    fields.setdefault("interval_s", DEFAULT_INTERVAL_S[signal])
    if (interval_s := otel.interval_s(signal)) is not None:
        fields["interval_s"] = interval_s
    timeout_s = fields.get("timeout_s", DEFAULT_TIMEOUT_S)
    fields["timeout_s"] = min(timeout_s, otel.export_timeout_s(signal))
    return Target(**fields)


def _keeps_to_the_file(signal: str, file: Layer, otel: OtelVariables) -> bool:
    """Whether the variables describe the application's gRPC backend, and the file another."""
    variable, protocol = otel.protocol(signal)
    if protocol != "grpc":
        return False
    given = {key.rpartition(".")[2] for key in file}
    if "protocol" in given:
        fields = _fields(signal, file)
        return "endpoint" in fields and fields.get("protocol") != "grpc"
    # This holds for every signal, or the file's headers would go to a backend that it never named.
    if "endpoint" in given:
        otel.warn(
            variable,
            "is grpc, but gputap keeps to the endpoints in its settings file, over HTTP; "
            "set otlp.protocol in that file to say what they speak",
        )
    return "endpoint" in given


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
