"""Demangle untrusted C++ names, at a bounded cost, in a worker process."""

import logging
import sys
from collections import deque
from collections.abc import Sequence
from itertools import islice

import trio

from telemetry.names.text import MAX_NAME_BYTES, exportable
from telemetry.names.worker_process import WorkerEnded, WorkerProcess

_log = logging.getLogger(__name__)

_MAX_MANGLED_BYTES = 65_536
_NAMES_PER_REQUEST = 64

# What one call may cost. It is counted in the worker's CPU time and in crashes, not by the clock,
# so that a busy node gives the same names as a quiet one.
_BUDGET_S = 2.0
_BUDGET_PER_NAME_S = 0.0005
_CRASH_COST_S = 0.1

# The ranks of a job launch the same kernels, and can share one copy of each name.
_MAX_KNOWN_BYTES = 1 << 20

_REQUEST_TIMEOUT_S = 20.0  # Only a worker that is stopped or starved takes this long.
_RETRY_AFTER_S = 60.0


class _Job:
    """One call's progress."""

    def __init__(self, names: Sequence[bytes]) -> None:
        self.waiting = deque(dict.fromkeys(filter(_is_mangled, names)))
        self.results: dict[bytes, str] = {}
        self.budget_s = _BUDGET_S + _BUDGET_PER_NAME_S * len(self.waiting)

    def finish_next(self, text: bytes, cost_s: float) -> None:
        name = self.waiting.popleft()
        if text:
            self.results[name] = exportable(text)
        self.budget_s -= cost_s


def _is_mangled(name: bytes) -> bool:
    return name.startswith(b"_Z") and len(name) <= _MAX_MANGLED_BYTES and b"\0" not in name


class Demangler:
    """Turns raw kernel names into exportable ones. Any number of tasks may share it.

    The worker starts at the first mangled name, and exits after `idle_s` without one, at `aclose`,
    or when this process dies.
    """

    def __init__(self, *, idle_s: float = 10.0) -> None:
        self._idle_s = idle_s
        self._turn = trio.Lock()
        self._worker: WorkerProcess | None = None
        self._retry_at = float("-inf")
        self._known: dict[str, str] = {}
        self._known_bytes = 0
        self._warned = False
        self._closed = False

    async def demangle(self, names: Sequence[bytes]) -> list[str]:
        """Each name, printable and bounded, and demangled if that can be done.

        A name that crashes the demangler or exceeds its limits stays mangled. About twenty such
        names use up a call's budget, and its remaining names then stay mangled too, so give each
        workload a call of its own.
        """
        job = _Job(names)
        while job.waiting and job.budget_s > 0:
            # One request a turn, so that a slow call does not keep the others waiting to its end.
            async with self._turn:
                if self._closed or trio.current_time() < self._retry_at:
                    break
                await self._take_turn(job)
        results: list[str] = []
        for name in names:
            # Escaping a long run of binary takes milliseconds, and the drain must go on.
            if len(results) % _NAMES_PER_REQUEST == 0 or len(name) > MAX_NAME_BYTES:
                await trio.lowlevel.checkpoint()
            results.append(self._shared(job.results.get(name) or exportable(name)))
        return results

    async def aclose(self) -> None:
        """End the worker, even if cancelled. From now on, names stay mangled."""
        self._closed = True
        await self._stop_worker()

    def _shared(self, name: str) -> str:
        if name not in self._known:
            if self._known_bytes > _MAX_KNOWN_BYTES:
                self._known, self._known_bytes = {}, 0
            self._known_bytes += sys.getsizeof(name)
        return self._known.setdefault(name, name)

    async def _take_turn(self, job: _Job) -> None:
        in_step = False
        try:
            with trio.fail_after(_REQUEST_TIMEOUT_S):
                in_step = await self._request(job)
        except trio.ClosedResourceError:
            pass  # By `aclose`, in another task.
        except trio.TooSlowError:
            self._stand_down("it does not answer")
        except OSError as error:
            self._stand_down(str(error))
        finally:
            if self._closed or not in_step:
                await self._stop_worker()

    async def _request(self, job: _Job) -> bool:
        """Advance `job`, and return whether the worker is ready for another request."""
        reused = self._worker is not None
        worker = self._worker or await self._start_worker()
        names = list(islice(job.waiting, _NAMES_PER_REQUEST))
        try:
            await worker.send(names)
            for _ in names:
                if job.budget_s <= 0:
                    return False
                job.finish_next(*await worker.receive())
                reused = False
        except WorkerEnded:
            # A worker that was already running may have just left for idleness: blame no name.
            if not reused:
                job.finish_next(b"", _CRASH_COST_S)
            return False
        return True

    async def _start_worker(self) -> WorkerProcess:
        worker = self._worker = await WorkerProcess.start(self._idle_s)
        try:
            await worker.receive()
        except WorkerEnded:
            raise ChildProcessError("it exited at start") from None
        return worker

    async def _stop_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            await worker.aclose()

    def _stand_down(self, cause: str) -> None:
        self._retry_at = trio.current_time() + _RETRY_AFTER_S
        if not self._warned and not self._closed:
            self._warned = True
            _log.warning(
                "C++ kernel names stay mangled while the demangler cannot run (%s); "
                "check that `python -c 'import pycxxfilt'` works, which needs libstdc++",
                cause,
            )
