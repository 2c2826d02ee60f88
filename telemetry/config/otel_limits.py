"""Reads the OTEL_* variables that limit spans and log records."""

from telemetry.config import values
from telemetry.config.model import Limits
from telemetry.config.otel import OtelVariables

_COUNT = values.number(int, "a whole number", 0, 2**31 - 1)
_SIZE = values.number(int, "a whole number", 1, 2**31 - 1)
_RATIO = values.number(float, "a fraction", 0, 1)
_SAMPLERS = ("always_on", "always_off", "traceidratio")
_SAMPLER = values.choice(*_SAMPLERS, *(f"parentbased_{name}" for name in _SAMPLERS))
# The most that one of gputap's spans has.
_FIXED_COUNTS = {"EVENT": 2, "LINK": 1}


def span_limits(otel: OtelVariables) -> Limits:
    for part, most in _FIXED_COUNTS.items():
        name = f"OTEL_SPAN_{part}_COUNT_LIMIT"
        if (limit := otel.read(name, _COUNT)) is not None and limit < most:
            otel.warn(name, f"is not applied to gputap's spans, which have {most} at most")
    return Limits(
        **_attributes(otel, "SPAN"),
        **_sizes(otel, "BSP"),
        sample_ratio=_sample_ratio(otel),
    )


def log_limits(otel: OtelVariables) -> Limits:
    return Limits(**_attributes(otel, "LOGRECORD"), **_sizes(otel, "BLRP"))


def _attributes(otel: OtelVariables, model: str) -> dict[str, int | None]:
    def limit(name: str) -> int | None:
        own = otel.read(f"OTEL_{model}_ATTRIBUTE_{name}_LIMIT", _COUNT)
        return otel.read(f"OTEL_ATTRIBUTE_{name}_LIMIT", _COUNT) if own is None else own

    return {"attribute_length": limit("VALUE_LENGTH"), "attribute_count": limit("COUNT")}


def _sizes(otel: OtelVariables, processor: str) -> dict[str, int | None]:
    queue_name = f"OTEL_{processor}_MAX_QUEUE_SIZE"
    batch_name = f"OTEL_{processor}_MAX_EXPORT_BATCH_SIZE"
    queue, batch = otel.read(queue_name, _SIZE), otel.read(batch_name, _SIZE)
    if queue and batch and batch > queue:
        otel.warn(batch_name, f"is more than {queue_name}, so gputap uses {queue}")
        batch = queue
    return {"queue_size": queue, "batch_size": batch}


def _sample_ratio(otel: OtelVariables) -> float | None:
    # It is asked only of traces with no parent, where a parent-based sampler leaves it to its root.
    match (otel.read("OTEL_TRACES_SAMPLER", _SAMPLER) or "").removeprefix("parentbased_"):
        case "always_off":
            return 0.0
        case "traceidratio":
            return otel.read("OTEL_TRACES_SAMPLER_ARG", _RATIO)
    return None
