"""Every setting's name, and what it accepts."""

from typing import Any, get_args

from telemetry.config import values
from telemetry.config.model import Compression, SpanMode
from telemetry.config.values import Parser
from telemetry.events import Level

# What one source says, by the dotted key that the file would use.
Layer = dict[str, Any]

SIGNALS = ("metrics", "traces")
DEFAULT_INTERVAL_S = {"metrics": 60.0, "traces": 5.0}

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
    "device_gauges": values.switch,
}

# Under `otlp` for both signals, and under `otlp.<signal>` for one.
CONNECTION: dict[str, Parser] = {
    "endpoint": values.url,
    "headers": values.headers,
    "compression": values.choice(*get_args(Compression)),
    "timeout_s": values.number(float, "seconds", 0.1, 3600),
    "certificate": values.path,
    "client_certificate": values.path,
    "client_key": values.path,
}

KEYS: dict[str, Parser] = {
    **GENERAL,
    **{f"otlp.{key}": parse for key, parse in CONNECTION.items()},
    **{f"otlp.{signal}.{key}": parse for signal in SIGNALS for key, parse in CONNECTION.items()},
    **{f"otlp.{signal}.interval_s": values.number(float, "seconds", 1, 3600) for signal in SIGNALS},
}
