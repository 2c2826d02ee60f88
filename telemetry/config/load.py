"""Merges the sources of settings."""

from collections.abc import Callable, Mapping

from telemetry.config.keys import GENERAL, Layer
from telemetry.config.model import Settings
from telemetry.config.otel import OtelVariables
from telemetry.config.otel_limits import log_limits, span_limits
from telemetry.config.targets import metric_shape, targets_of
from telemetry.config.values import BadValueError
from telemetry.errors import SettingsError


def load_settings(
    flags: Mapping[str, str | None], environment: Mapping[str, str], file: str | None = None
) -> Settings:
    """Raises SettingsError if a flag, a GPUTAP_* variable or the file is wrong.

    `flags` is keyed by the settings' own names. `file` takes the place of GPUTAP_CONFIG.
    """
    from_flags = _read(lambda key: (f"--{key.replace('_', '-')}", flags.get(key)))
    from_variables = _read(lambda key: (name := f"GPUTAP_{key.upper()}", environment.get(name)))
    from_file = _read_file(file, environment)
    chosen = from_variables | from_flags
    general = {key: from_file[key] for key in GENERAL if key in from_file} | chosen

    otel = OtelVariables(environment)
    if otel.disabled():
        return Settings(**general)
    wanted = [signal for signal in ("metrics", "logs") if otel.wants(signal)]
    # Asking gputap itself for spans outranks a variable that may be meant for the application.
    if general.get("spans") != "off" and ("spans" in chosen or otel.wants("traces")):
        wanted.append("traces")
    export: Layer = targets_of(wanted, from_file, otel)
    otel.warn_of_unsupported(exporting=bool(export) or "listen" in general)

    # The variables of a signal that goes nowhere are the application's, and draw no warning.
    if "metrics" in export:
        export |= metric_shape(from_file, otel)
    elif "listen" in general and "traces" in export:
        export["exemplars"] = metric_shape(from_file, otel).get("exemplars", True)
    if "traces" in export:
        export["span_limits"] = span_limits(otel)
    if "logs" in export:
        export["log_limits"] = log_limits(otel)
    return Settings(**general, **export)


def _read(look_up: Callable[[str], tuple[str, str | None]]) -> Layer:
    layer: Layer = {}
    for key, parse in GENERAL.items():
        source, text = look_up(key)
        if text and text.strip():
            try:
                layer[key] = parse(text.strip())
            except BadValueError as error:
                raise SettingsError(f"{source} {error}") from None
    return layer


def _read_file(flag: str | None, environment: Mapping[str, str]) -> Layer:
    path = flag or environment.get("GPUTAP_CONFIG")
    if not path:
        return {}
    from telemetry.config.file import read_file  # Most commands have no file, and YAML is slow.

    return read_file(path, "--config" if flag else "GPUTAP_CONFIG")
