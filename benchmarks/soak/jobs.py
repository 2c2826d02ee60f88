"""Synthetic processes that come, go and are killed, and what they are known to have done."""

import os
import signal
from pathlib import Path

import trio

from telemetry.native_hook.bindings import ffi
from tests.delivery.drill import until
from tests.support.commands import synth

_KILLED_SHARE = 1 / 3
_LONGER_THAN_ANY_S = 3600


class Jobs:
    def __init__(self, drill):
        self._drill = drill
        self.ended = self.killed = 0

    async def one_after_another(self, deadline):
        chance = self._drill.chance
        while trio.current_time() < deadline:
            seconds = chance.uniform(0.5, chance.choice([3, 30]))
            rate = chance.choice([20, 100, 400])
            if chance.random() < _KILLED_SHARE:
                await self._kill_one(rate, seconds)
                self.killed += 1
            else:
                await self._drill.work(round(rate * seconds), seconds)
                self.ended += 1

    async def _kill_one(self, rate, seconds):
        """It is stopped first, so that its own counts can be read before anyone removes them."""
        command = synth(rate * _LONGER_THAN_ANY_S, "--rate", rate, "--names", 50)
        process = await trio.lowlevel.open_process(command, env=self._drill.environment)
        try:
            await until(lambda: (path := _segment_of(process.pid)) and _counts_in(path)[0])
            await trio.sleep(seconds)
            process.send_signal(signal.SIGSTOP)
            await trio.to_thread.run_sync(os.waitid, os.P_PID, process.pid, os.WSTOPPED)
            launches, promised = _counts_in(_segment_of(process.pid))
        finally:
            process.kill()
        await process.wait()
        self._drill.kernels += launches
        self._drill.events += promised + 1  # Its queue was created, and never destroyed.


def _segment_of(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return next((Path(line.split(maxsplit=5)[-1]) for line in lines if line.endswith(".seg")), None)


def _counts_in(segment):
    image = bytearray(segment.read_bytes())
    header = ffi.from_buffer("struct gt_header *", image)
    table = memoryview(image)[header.layout.ops.offset :]
    ops = ffi.from_buffer(f"struct gt_op[{header.op_count}]", table)
    return sum(op.launches for op in ops), sum(op.promised for op in ops)
