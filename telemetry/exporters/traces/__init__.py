"""Which events become spans, and in which traces."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Protocol

from msgspec import Struct

from telemetry.config import Limits
from telemetry.events import Batch, Event, Parent, Process

# Even if every name is as long as a name can be, such a trace fits one request.
EVENTS_PER_TRACE = 256


class Trace(Struct, frozen=True):
    """A root span and its children; or children alone, of one of the application's spans."""

    process: Process
    key: tuple[int, int]  # Tells it from the process's other traces.
    name: str
    attributes: dict[str, str | int | float | bool]
    interval_ns: tuple[int, int] | None  # The root covers this, and always its children.
    events: list[Event]
    collectives: frozenset[str] = frozenset()  # See `Batch`.
    limits: Limits = Limits()  # On its spans' attributes.
    parent: Parent | None = None  # In place of a root.

    @property
    def roots(self) -> int:
        return 0 if self.parent else 1

    @property
    def spans(self) -> int:
        return self.roots + len(self.events)

    @property
    def ids(self) -> tuple[bytes, bytes]:
        """The trace's own and its root's. Neither may be all zeros."""
        if self.parent:
            return self.parent.trace_id, self.parent.span_id
        digest = blake2b(f"{self.process.instance_id} {self.key}".encode(), digest_size=22).digest()
        return digest[:15] + b"\1", digest[15:] + b"\1"


class TraceMaker(Protocol):
    def add(self, batch: Batch) -> Iterator[Trace]:
        """The traces that `batch` completes."""

    def flush(self) -> Iterator[Trace]:
        """The traces that are still open."""

    def state(self, instance_id: str) -> bytes:
        """What a later collector needs to carry on from the process's last trace."""

    def restore(self, batch: Batch, state: bytes) -> None:
        """Before the process's first `add`. A state that cannot be read is ignored."""


class EveryEvent:
    def add(self, batch: Batch) -> Iterator[Trace]:
        for offset in range(0, len(batch.events), EVENTS_PER_TRACE):
            events = batch.events[offset : offset + EVENTS_PER_TRACE]
            key = (batch.time_ns, offset)
            yield Trace(batch.process, key, "GPU events", {}, None, events, batch.collectives)

    def flush(self) -> Iterator[Trace]:
        return iter(())

    def state(self, instance_id: str) -> bytes:
        return b""

    def restore(self, batch: Batch, state: bytes) -> None:
        pass
