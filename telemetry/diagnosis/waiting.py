"""A GPU that the host keeps waiting, by its launches, waits or copies."""

from collections.abc import Iterator

from telemetry.config import Settings
from telemetry.diagnosis.rule import Node
from telemetry.diagnosis.window import Held, Window
from telemetry.events import Batch
from telemetry.findings import Finding
from telemetry.pace.causes import cause_of


class Waiting:
    def __init__(self, settings: Settings, node: Node) -> None:
        self._after_s = settings.slow_after_s
        self._gpus: dict[str, tuple[Window, Held]] = {}

    def examine(self, batch: Batch) -> Iterator[Finding]:
        for device in batch.devices:
            if not (device.kernels or device.graphs):
                continue
            if device.id not in self._gpus:
                self._gpus[device.id] = Window(self._after_s), Held()
            window, held = self._gpus[device.id]
            if window.add(batch, device):
                held.renew(_finding(batch, device.id, window, held.finding))
            if held.finding:
                yield held.finding


def _finding(batch: Batch, gpu: str, window: Window, holding: Finding | None) -> Finding | None:
    """It takes every part to raise one, and the latest to keep it."""
    if not (window.is_full and (latest := cause_of(window.parts[-1]))):
        return None
    whole = window.whole
    causes = [cause_of(spell) for spell in (*window.parts, whole)]
    if all(cause and cause.kind == latest.kind for cause in causes):
        latest = causes[-1] or latest
    elif not (holding and holding.kind == latest.kind):
        return None
    return Finding(
        kind=latest.kind,
        severity="INFO",
        device_id=gpu,
        since_ns=batch.time_ns - whole.traced_ns,
        sentence=latest.sentence,
        next_step=latest.next_step,
        evidence=latest.evidence,
    )
