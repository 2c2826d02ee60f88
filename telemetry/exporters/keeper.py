"""How an exporter carries its own state for a process over a restart of the collector."""

from typing import Protocol, TypeVar

_State = TypeVar("_State")


class Keeper(Protocol):
    """The order is `keep`, `save`, and only then export. Call it on trio's thread.

    A part's name carries the version of its state, which is anything that msgspec can encode.
    Nothing here raises an error: a failure is logged, and the export should go ahead.
    """

    def restored(self, instance_id: str, part: str, kind: type[_State]) -> _State | None:
        """What an earlier collector saved. Ask at the process's first batch."""

    def keep(self, instance_id: str, part: str, state: object) -> None:
        """Copies `state` for the next `save`, whoever calls that."""

    def save(self, instance_id: str) -> None:
        """Writes all parts at once, with totals no older than any batch so far."""


class Forgetful:
    """A Keeper for when no collector will come after."""

    def restored(self, instance_id: str, part: str, kind: type[_State]) -> _State | None:
        return None

    def keep(self, instance_id: str, part: str, state: object) -> None:
        pass

    def save(self, instance_id: str) -> None:
        pass
