"""What a rule is, and what it may know of other processes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from msgspec.structs import replace

from telemetry.diagnosis.peers import Jobs
from telemetry.events import Batch
from telemetry.findings import Finding


class Rule(Protocol):
    """Each process has rules of its own, which see all of its batches in order."""

    def examine(self, batch: Batch) -> Iterable[Finding]:
        """The findings that hold now."""


class Node:
    """The latest batch of each live process."""

    def __init__(self) -> None:
        self.jobs = Jobs()
        self._by_gpu: dict[str, dict[str, Batch]] = defaultdict(dict)

    def add(self, batch: Batch) -> None:
        instance_id, totals = batch.process.instance_id, replace(batch, events=[])
        for gpu in (device.id for device in batch.devices if device.id):
            self._by_gpu[gpu][instance_id] = totals
            if batch.ended:
                del self._by_gpu[gpu][instance_id]
                if not self._by_gpu[gpu]:
                    del self._by_gpu[gpu]

    def neighbours(self, batch: Batch, gpu: str) -> list[Batch]:
        """The other processes that have used this GPU. They may be other users'."""
        on_gpu = self._by_gpu.get(gpu, {})
        return [each for name, each in on_gpu.items() if name != batch.process.instance_id]
