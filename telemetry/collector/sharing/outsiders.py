"""Learns from the driver of neighbours that the collector does not trace."""

import trio

from telemetry.collector.clock import boot_ns
from telemetry.collector.gauges.watch import LONGEST_RETRY_S
from telemetry.collector.gauges.worker_process import Worker
from telemetry.collector.sharing.tenants import Spell, Tenants
from telemetry.events import BATCH_INTERVAL_S

# Just ahead of the collector's beat, so that the answer is for the interval about to be read.
_LEAD_S = 0.05
# With no work for this long, the driver is no longer asked; with no process, it is let go of.
_IDLE_S = 10.0


async def watch_outsiders(tenants: Tenants, worker: Worker) -> None:
    """Until cancelled. It is silent: the device gauges say what is wrong with a driver."""
    while True:
        await tenants.time_sliced.wait()
        async with worker:
            fared_well = await _follow(worker, tenants)
            tenants.driver_heard.set()
        if not fared_well:
            await trio.sleep(LONGEST_RETRY_S)


async def _follow(worker: Worker, tenants: Tenants) -> bool:
    worked_at = trio.current_time()
    while tenants.time_sliced.is_set():
        tenants.time_sliced = trio.Event()
        if tenants.at_work.is_set():
            tenants.at_work, worked_at = trio.Event(), trio.current_time()
        if trio.current_time() - worked_at > _IDLE_S:
            if tenants.driver_heard.is_set():
                tenants.driver_heard = trio.Event()
            with trio.move_on_after(_IDLE_S):
                await tenants.at_work.wait()
            continue
        if not await _ask(worker, tenants):
            return False
        with trio.move_on_after(_IDLE_S):
            await tenants.time_sliced.wait()
        await trio.sleep(BATCH_INTERVAL_S - (trio.current_time() + _LEAD_S) % BATCH_INTERVAL_S)
    return True


async def _ask(worker: Worker, tenants: Tenants) -> bool:
    gpus = (await worker.ask("at-work")).gpus
    now_ns = boot_ns()
    since_ns = now_ns - round(BATCH_INTERVAL_S * 1e9)
    for gpu in gpus:
        # PIDs mean nothing between containers, so whoever asks takes one of them for itself.
        others = int(gpu.values.get("processes", 0)) - 1
        spell = Spell(since_ns, now_ns, goes_on=True, by_driver=others)
        tenants.note(gpu.id, worker, spell if others > 0 else None, now_ns)
    tenants.driver_heard.set()
    return bool(gpus)
