"""The metrics that belong to no process: the devices' gauges, and the collector's own."""

from msgspec.structs import replace

from telemetry.device_gauges import HostGauges
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.metrics.gauge_points import gauge_points
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.otlp.deltas import Deltas
from telemetry.exporters.otlp.encode_metrics import Origin, encode_points
from telemetry.exporters.otlp.endpoint import Endpoint
from telemetry.exporters.otlp.wire import Part
from telemetry.exporters.vitals import Vitals


class HostMetrics:
    """A newer reading replaces one that is waiting. Its counters take in the older one's."""

    def __init__(self, delivery: Delivery, *, delta: bool) -> None:
        self._delivery = delivery
        self._delta = delta
        # Both by vendor; the collector's own have none.
        self.unsent: dict[str, HostGauges | Vitals] = {}
        self._deltas: dict[str, tuple[int, Deltas]] = {}  # With the start that they count from.

    def put(self, reading: HostGauges | Vitals) -> None:
        self.unsent["" if isinstance(reading, Vitals) else reading.vendor] = reading

    async def send(self, endpoint: Endpoint) -> None:
        """In requests of their own, so that a refusal of these costs no process its totals."""
        readings, self.unsent = self.unsent, {}
        for source, reading in readings.items():
            origin = Origin("", reading.resource, reading.started_ns, reading.time_ns)
            if points := _points(reading):
                await self._send(endpoint, source, origin, points)
            if isinstance(reading, Vitals) and reading.lasting:
                origin = replace(origin, started_ns=reading.lasting_since_ns)
                for part in encode_points(origin, reading.lasting):
                    await self._deliver(endpoint, part)

    async def _send(
        self, endpoint: Endpoint, source: str, origin: Origin, points: list[Point]
    ) -> None:
        if not self._delta:
            for part in encode_points(origin, points):
                await self._deliver(endpoint, part)
            return
        if source not in self._deltas or self._deltas[source][0] != origin.started_ns:
            self._deltas[source] = origin.started_ns, Deltas()
        _, deltas = self._deltas[source]
        # What was cut short may have arrived. It is better left out than counted twice.
        deltas.settle(len(deltas.unanswered), taken=True)
        deltas.encode(origin, points)
        for part in deltas.parts(""):
            deltas.settle(1, taken=await self._deliver(endpoint, part))

    async def _deliver(self, endpoint: Endpoint, part: Part) -> bool:
        """Returns whether the backend took any of it."""
        rejected = await endpoint.deliver([part])
        self._delivery.points_sent += part.items - rejected
        self._delivery.points_rejected += rejected
        return rejected < part.items


def _points(reading: HostGauges | Vitals) -> list[Point]:
    if isinstance(reading, Vitals):
        return reading.points
    return [point for gpu in reading.gpus for point in gauge_points(gpu)]
