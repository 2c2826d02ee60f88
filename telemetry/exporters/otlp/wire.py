"""What the signals share on the wire: integer ranges, the scope, and the size of a request."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from msgspec import Meta, Struct

from gputap import __version__
from telemetry.protobuf import delimited, text

SCOPE = delimited(1, text(1, "gputap") + text(2, __version__))
USER_AGENT = f"gputap/{__version__}"

INT64_MAX = 2**63 - 1
# Uncompressed. Many servers refuse more than 4 MiB.
MAX_REQUEST_BYTES = 3 * 2**20
MAX_REQUEST_ITEMS = 2000
# Batches come on a common beat. A sender that the first wakes waits this long for the others.
LINGER_S = 0.025


class Part(Struct, frozen=True):
    """An encoded export request for one process. Joined end to end, parts are one request."""

    instance_id: str
    items: Annotated[int, Meta(ge=0, le=2**20)]  # Points, spans or log records.
    body: bytes


def clamp(value: int) -> int:
    """A segment can hold any number, and one that is out of range would cost the whole request."""
    return min(max(value, 0), INT64_MAX)


def pack(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """Groups parts, in order, into requests."""
    request: list[Part] = []
    size = items = 0
    for part in parts:
        size += len(part.body)
        items += part.items
        if request and (size > MAX_REQUEST_BYTES or items > MAX_REQUEST_ITEMS):
            yield request
            request, size, items = [], len(part.body), part.items
        request.append(part)
    if request:
        yield request
