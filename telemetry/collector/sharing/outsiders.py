"""Learns from the driver of neighbours that the collector does not trace."""

from contextlib import suppress

import trio

from telemetry.collector.clock import boot_ns
from telemetry.collector.collect import BATCH_INTERVAL_S
from telemetry.collector.gauges import worker_process
from telemetry.collector.gauges.poll import AT_WORK
from telemetry.collector.gauges.watch import LONGEST_RETRY_S, SYSFS
from telemetry.collector.sharing.tenants import Spell, Tenants

# Just ahead of the collector's beat, so that the answer is for the interval about to be read.
_LEAD_S = 0.05
# With no process to ask for, the driver is let go of after this long.
_IDLE_S = 10.0


async def watch_outsiders(tenants: Tenants) -> None:
    """Until cancelled. It is silent: the device gauges say what is wrong with a driver."""
    while True:
        await tenants.time_sliced.wait()
        fared_well = False
        with suppress(OSError):
            async with worker_process.running_worker(AT_WORK, SYSFS) as worker:
                fared_well = await _follow(worker, tenants)
        if not fared_well:
            await trio.sleep(LONGEST_RETRY_S)


async def _follow(worker: trio.Process, tenants: Tenants) -> bool:
    while tenants.time_sliced.is_set():
        tenants.time_sliced = trio.Event()
        if not (gpus := (await worker_process.ask(worker)).gpus):
            return False
        now_ns = boot_ns()
        since_ns = now_ns - round(BATCH_INTERVAL_S * 1e9)
        for gpu in gpus:
            # PIDs mean nothing between containers, so whoever asks takes one of them for itself.
            others = int(gpu.values.get("processes", 0)) - 1
            spell = Spell(since_ns, now_ns, goes_on=True, by_driver=others)
            tenants.note(gpu.id, AT_WORK, spell if others > 0 else None, now_ns)
        with trio.move_on_after(_IDLE_S):
            await tenants.time_sliced.wait()
        await trio.sleep(BATCH_INTERVAL_S - (trio.current_time() + _LEAD_S) % BATCH_INTERVAL_S)
    return True
