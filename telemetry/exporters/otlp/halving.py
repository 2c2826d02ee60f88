"""Cuts a request that is too large in two."""

from collections.abc import Iterator
from itertools import accumulate, count
from typing import Any

from telemetry.exporters.otlp.signals import decode_request
from telemetry.exporters.otlp.wire import Part

# From a request down to its items.
_LEVELS = {
    "metrics": ("resource_metrics", "scope_metrics", "metrics", "data_points"),
    "spans": ("resource_spans", "scope_spans", "spans"),
    "logs": ("resource_logs", "scope_logs", "log_records"),
}


def halve(signal: str, parts: list[Part]) -> tuple[list[Part], list[Part]]:
    """They must hold two items or more."""
    if len(parts) > 1:
        sizes = list(accumulate(len(part.body) for part in parts))
        cut = min(range(1, len(parts)), key=lambda n: abs(2 * sizes[n - 1] - sizes[-1]))
        return parts[:cut], parts[cut:]
    (part,) = parts
    middle = part.items // 2
    return [_slice(signal, part, range(middle))], [_slice(signal, part, range(middle, part.items))]


def _slice(signal: str, part: Part, wanted: range) -> Part:
    request = decode_request(signal, part.body)
    _prune(request, _LEVELS[signal], (index in wanted for index in count()))
    return Part(part.instance_id, len(wanted), request.SerializeToString())


def _prune(message: Any, levels: tuple[str, ...], is_wanted: Iterator[bool]) -> bool:
    """Removes the items that are not wanted and what that empties. Says if anything is left."""
    if not levels:
        return next(is_wanted)
    if levels[0] == "data_points":
        message = getattr(message, message.WhichOneof("data"))
    children = getattr(message, levels[0])
    kept = [_prune(child, levels[1:], is_wanted) for child in children]
    for index in reversed(range(len(kept))):
        if not kept[index]:
            del children[index]
    return any(kept)
