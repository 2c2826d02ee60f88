"""Starts, questions and stops `worker.py`."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Self

import msgspec
import trio

from telemetry.collector.gauges.poll import DEADLINE_S, Poll, Question

MODULE = "telemetry.collector.gauges.worker"
SYSFS = Path("/sys")

_MAX_REPLY_BYTES = 1 << 20


class Worker:
    """Tasks may share it, each within an `async with`. Its process starts with a question, and
    ends when any of them leaves. Leaving waits for that, unless cancelled.
    """

    def __init__(self, sysfs: Path = SYSFS) -> None:
        self.sysfs = sysfs
        self._turn = trio.Lock()
        self._process: trio.Process | None = None
        self._is_fit = False  # To be asked again.

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            async with self._turn:  # Or another's question would seem to have crashed it.
                await self._stop()
        except trio.Cancelled:
            await self._stop()
            raise

    async def ask(self, question: Question) -> Poll:
        with trio.move_on_after(DEADLINE_S):
            async with self._turn:
                try:
                    process = await self._fit_process()
                except OSError as error:
                    return Poll(failure=f"cannot start the reader: {error.strerror}")
                self._is_fit = False
                poll = await _ask(process, question)
                self._is_fit = bool(poll.gpus)
                return poll
        return Poll(failure=f"the driver gave no answer in {DEADLINE_S:g} s; check the GPUs")

    async def _fit_process(self) -> trio.Process:
        if self._process and self._is_fit:
            return self._process
        await self._stop()
        self._process = await trio.lowlevel.open_process(
            [sys.executable, "-P", "-m", MODULE, str(self.sysfs)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # If it is stuck, it must not hold our user's pipes open.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        return self._process

    async def _stop(self) -> None:
        """One that is stuck is not forgotten, and so gets no twin."""
        self._is_fit = False
        if process := self._process:
            assert process.stdio
            process.kill()
            await trio.aclose_forcefully(process.stdio)
            await process.wait()
            self._process = None


async def _ask(process: trio.Process, question: Question) -> Poll:
    assert process.stdio
    reply = bytearray()
    try:
        await process.stdio.send_all(f"{question}\n".encode())
        while len(reply) < _MAX_REPLY_BYTES and not reply.endswith(b"\n"):
            if not (data := await process.stdio.receive_some()):
                break
            reply += data
        return msgspec.json.decode(reply, type=Poll)
    except (trio.BrokenResourceError, msgspec.DecodeError):
        return Poll(failure="the reader crashed; check the GPUs and their driver")
