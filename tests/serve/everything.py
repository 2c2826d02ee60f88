"""A point of every metric that the collector can show."""

from typing import get_args

import trio

from telemetry.config import Settings
from telemetry.device_gauges import Gauge, GpuGauges
from telemetry.exporters.delivery import Delivery, SpanTotals
from telemetry.exporters.keeper import Forgetful
from telemetry.exporters.metrics.gauge_points import gauge_points
from telemetry.exporters.metrics.points import ProcessPoints
from telemetry.exporters.prometheus.shelf import Shelf
from telemetry.exporters.self_watch import SelfWatch
from tests.export.batches import GPU, batch, busy_device

LOST = {"ring_full": 1}


def own_points():
    async def look():
        spans = SpanTotals(1, produced=10, traces=2, sent=6, lost={"span_rejected": 1})
        delivery = Delivery("", requests={"spans": {"accepted": 3, "retried": 1}}, spans=spans)
        watch = SelfWatch({}, delivery, 1.0)
        watch.further_points = Shelf(Settings(), Forgetful(), print).own_points
        watch.add(batch(lost=LOST))
        return watch.vitals()

    own = trio.run(look)
    return own.points + own.lasting


def all_points():
    totals = batch(
        busy_device(), lost=LOST, collectives=frozenset(["gemm"]), cleared=(("stuck", GPU),)
    )
    gpu = GpuGauges("id", "vendor", "model", dict.fromkeys(get_args(Gauge), 1), {"die": 1}, "up")
    return [*ProcessPoints().update(totals), *gauge_points(gpu), *own_points()]
