"""Starts, questions and stops one run of `worker.py`."""

import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
import trio

from telemetry.collector.gauges.poll import DEADLINE_S, Poll

MODULE = "telemetry.collector.gauges.worker"

_MAX_REPLY_BYTES = 1 << 20


@asynccontextmanager
async def running_worker(vendor: str, sysfs: Path) -> AsyncIterator[trio.Process]:
    """Raises OSError. Leaving waits for its end, unless cancelled: a stuck one gets no twin."""
    process = await trio.lowlevel.open_process(
        [sys.executable, "-P", "-m", MODULE, vendor, str(sysfs)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # If it is stuck, it must not hold our user's pipes open.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
    )
    assert process.stdio
    try:
        yield process
    finally:
        process.kill()
        await trio.aclose_forcefully(process.stdio)
        await process.wait()


async def ask(process: trio.Process) -> Poll:
    """After a poll with no GPUs, the worker must not be asked again."""
    assert process.stdio
    reply = bytearray()
    with trio.move_on_after(DEADLINE_S):
        try:
            await process.stdio.send_all(b"\n")
            while len(reply) < _MAX_REPLY_BYTES and not reply.endswith(b"\n"):
                if not (data := await process.stdio.receive_some()):
                    break
                reply += data
            return msgspec.json.decode(reply, type=Poll)
        except (trio.BrokenResourceError, msgspec.DecodeError):
            return Poll(failure="the reader crashed; check the GPUs and their driver")
    return Poll(failure=f"the driver gave no answer in {DEADLINE_S:g} s; check the GPUs")
