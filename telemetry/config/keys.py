"""Every setting's name, and what it accepts."""

from typing import Any, get_args

from telemetry.config import addresses, values
from telemetry.config.model import (
    Compression,
    HistogramKind,
    Profile,
    Protocol,
    SpanMode,
    Temporality,
)
from telemetry.config.values import Parser
from telemetry.events import Level

# What one source says, by the dotted key that the file would use.
Layer = dict[str, Any]

SIGNALS = ("metrics", "traces", "logs")
DEFAULT_INTERVAL_S = {"metrics": 60.0, "traces": 5.0, "logs": 1.0}

# Each is also a GPUTAP_* variable, and may be a flag.
GENERAL: dict[str, Parser] = {
    "dir": values.path,
    "level": values.choice(*get_args(Level)),
    "overhead_budget": values.number(float, "a fraction", 0.0001, 1),
    "segment_mib": values.number(int, "a whole number", 1, 256),
    "spans": values.choice(*get_args(SpanMode)),
    "shutdown_timeout_s": values.number(float, "seconds", 0.1, 3600),
    "enabled": values.switch,
    "cupti": values.switch,
    "counters": values.counters,
    "max_level": values.choice(*get_args(Level)),
    "collectives": values.patterns,
    "idle_after_s": values.number(float, "seconds", 1, 604_800),
    "slow_after_s": values.number(float, "seconds", 3, 86_400),
    "device_gauges": values.switch,
    "listen": addresses.listen_address,
    "profile": values.choice(*get_args(Profile)),
    "max_series": values.number(int, "a whole number", 100, 10_000_000),
    "max_spans_per_s": values.number(float, "a number", 1, 100_000_000),
    "stuck_after_s": values.number(float, "seconds", 1, 86_400),
    "dump_dir": values.path,
    "spool_dir": values.path,
    "spool_mib": values.number(int, "a whole number", 1, 1_048_576),
}

# Under `otlp` for every signal, and under `otlp.<signal>` for one.
CONNECTION: dict[str, Parser] = {
    "endpoint": addresses.url,
    "protocol": values.choice(*get_args(Protocol)),
    "headers": values.headers,
    "compression": values.choice(*get_args(Compression)),
    "timeout_s": values.number(float, "seconds", 0.1, 3600),
    "certificate": values.path,
    "client_certificate": values.path,
    "client_key": values.path,
}

# Under `otlp.metrics`.
METRIC_SHAPE: dict[str, Parser] = {
    "temporality": values.choice(*get_args(Temporality)),
    "histograms": values.choice(*get_args(HistogramKind)),
    "exemplars": values.switch,
}

KEYS: dict[str, Parser] = {
    **GENERAL,
    **{f"otlp.{key}": parse for key, parse in CONNECTION.items()},
    **{f"otlp.{signal}.{key}": parse for signal in SIGNALS for key, parse in CONNECTION.items()},
    **{f"otlp.{signal}.interval_s": values.number(float, "seconds", 1, 3600) for signal in SIGNALS},
    **{f"otlp.metrics.{key}": parse for key, parse in METRIC_SHAPE.items()},
}
