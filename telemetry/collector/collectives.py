"""Marks the collectives among one process's kernels."""

import trio
from msgspec.structs import replace

from telemetry.events import Batch
from telemetry.names.collectives import Collectives

# A process with thousands of long names must not hold up the others.
_NAMES_IN_A_TURN = 32


class CollectiveMarker:
    def __init__(self, collectives: Collectives) -> None:
        self._collectives = collectives
        self._judged: set[str] = set()
        self._named = 0
        self._found: frozenset[str] = frozenset()

    async def mark(self, batch: Batch) -> Batch:
        named = sum(len(device.kernels) for device in batch.devices)
        if named == self._named:  # Names come, and never go.
            return replace(batch, collectives=self._found)
        self._named = named
        names = {name for device in batch.devices for name in device.kernels} - self._judged
        found = []
        for count, name in enumerate(names, 1):
            if name in self._collectives:
                found.append(name)
            if count % _NAMES_IN_A_TURN == 0:
                await trio.lowlevel.checkpoint()
        self._judged |= names
        if found:
            self._found = self._found.union(found)
        return replace(batch, collectives=self._found)
