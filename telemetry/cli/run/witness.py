"""Tells a signal to our whole process group, such as Ctrl-C, from one to us alone.

The command gets the first kind itself, and a second copy would cut its clean-up short. The kernel
does not say which kind a signal is, so an idle shell in the group reports the ones that it gets.
"""

import math
import subprocess
from collections.abc import Iterable
from contextlib import suppress

import trio

# Prints the number of each signal, and an empty line for each line that it reads. A signal ends
# `read` as the end of input does, hence the flag.
_TRAP = "trap 'echo {0}; s=1' {0}; "
_LOOP = 'while s=; do if read x; then echo; elif [ -z "$s" ]; then exit; fi; done'

# systemd and Slurm signal a job's processes one after another.
_SETTLE_S = 0.02
# Two copies of a signal may reach us as two and the witness as one.
_SAME_SIGNAL_S = 0.25
_PATIENCE_S = 2.0


class Witness:
    """If it cannot be started or is lost, it has seen nothing, and every signal is passed on."""

    def __init__(self) -> None:
        self._process: trio.Process | None = None
        self._seen_at: dict[int, float] = {}

    async def post(self, signals: Iterable[int]) -> None:
        script = "".join(_TRAP.format(int(number)) for number in signals) + _LOOP
        with suppress(OSError):
            self._process = await trio.lowlevel.open_process(
                ["/bin/sh", "-c", script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={},
            )

    async def saw(self, number: int) -> bool:
        await trio.sleep(_SETTLE_S)
        for seen in await self._report():
            self._seen_at[seen] = trio.current_time()
        return trio.current_time() - self._seen_at.get(number, -math.inf) < _SAME_SIGNAL_S

    async def _report(self) -> list[int]:
        """Its answer to a line comes after every signal that it had by then."""
        if not (self._process and self._process.stdin and self._process.stdout):
            return []
        report = b"\n"
        with trio.move_on_after(_PATIENCE_S), suppress(trio.BrokenResourceError):
            await self._process.stdin.send_all(b"\n")
            while b"\n\n" not in report and (more := await self._process.stdout.receive_some()):
                report += more
        return [int(word) for word in report.split()]

    async def aclose(self) -> None:
        if process := self._process:
            process.kill()
            with trio.CancelScope(shield=True):
                await process.wait()
                assert process.stdio
                await process.stdio.aclose()
