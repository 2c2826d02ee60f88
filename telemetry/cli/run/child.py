"""Runs the user's command as if gputap were not between it and whoever started it."""

import errno
import os
import resource
import shutil
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, suppress
from pathlib import Path

import trio

from telemetry.cli.run.witness import Witness
from telemetry.errors import CommandError

# Those that would end us, other than for a fault of our own.
_RELAYED = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGABRT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF),
    *(signal.SIGXCPU, signal.SIGIO, signal.SIGPWR, *range(signal.SIGRTMIN, signal.SIGRTMAX + 1)),
)


def original_environment() -> dict[str, str]:
    """Ours, less the LC_CTYPE that Python sets for itself in the C locale."""
    environment = dict(os.environ)
    with suppress(OSError):
        entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        environment.pop("LC_CTYPE", None)
        for name, _, value in (entry.partition("=") for entry in entries):
            if name == "LC_CTYPE":
                environment[name] = value
    return environment


class Child:
    def __init__(
        self, command: Sequence[str], signals: AsyncIterator[int], ignored: set[int]
    ) -> None:
        self.command = command
        self._signals = signals
        self._ignored = ignored

    async def run(
        self, environment: Mapping[str, str], *beside: Callable[[], Awaitable[None]]
    ) -> int:
        """Returns its exit status, or minus the signal that ended it. Raises CommandError.

        The tasks `beside` it are cancelled when it ends.
        """
        process = await self._start(environment)
        # Posted second: a signal that it saw must have reached the command too.
        async with aclosing(Witness()) as witness, trio.open_nursery() as nursery:
            await witness.post(set(_RELAYED) - self._ignored)
            nursery.start_soon(self._relay, process, witness)
            for task in beside:
                nursery.start_soon(task)
            status = await process.wait()
            nursery.cancel_scope.cancel()
        return status

    async def _start(self, environment: Mapping[str, str]) -> trio.Process:
        name, *arguments = self.command
        try:
            try:
                return await self._spawn(self.command, environment)
            except OSError as error:
                path = shutil.which(name)
                if not (error.errno == errno.ENOEXEC and path and _is_text(path)):
                    raise
                return await self._spawn(["/bin/sh", path, *arguments], environment)
        except OSError as error:
            if isinstance(error, FileNotFoundError) or not name:
                raise CommandError(
                    f"cannot run '{name}': no such command; check its name and your PATH", 127
                ) from None
            raise CommandError(
                f"cannot run '{name}' ({error.strerror}); "
                "name an executable file, or put its interpreter first",
                126,
            ) from None

    async def _spawn(self, command: Sequence[str], environment: Mapping[str, str]) -> trio.Process:
        def ignore_children() -> None:
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        return await trio.lowlevel.open_process(
            command,
            env=environment,
            close_fds=False,  # Launchers such as make and mpirun hand descriptors down.
            preexec_fn=ignore_children if signal.SIGCHLD in self._ignored else None,
        )

    async def _relay(self, process: trio.Process, witness: Witness) -> None:
        async for number in self._signals:
            with suppress(OSError):  # It has just ended, or is now another user's.
                if number == signal.SIGCHLD:
                    _stop_if_it_did(process.pid)
                elif not (await witness.saw(number) and os.getpgid(process.pid) == os.getpgrp()):
                    process.send_signal(number)


@contextmanager
def child_with_our_signals(command: Sequence[str]) -> Iterator[Child]:
    """Within this, no signal ends us: it goes to the child while that runs, or else nowhere."""
    # One that we inherited as ignored, as under nohup, has to stay ignored for the command. But
    # we must take SIGCHLD, or the kernel would throw the command's exit status away.
    ignored = {n for n in (*_RELAYED, signal.SIGCHLD) if signal.getsignal(n) == signal.SIG_IGN}
    with trio.open_signal_receiver(signal.SIGCHLD, *set(_RELAYED) - ignored) as signals:
        yield Child(command, signals, ignored)


def _is_text(path: str) -> bool:
    """A shell takes such a file for a script, even with no #! line."""
    with open(path, "rb") as file:
        return b"\0" not in file.read(80)


def _stop_if_it_did(pid: int) -> None:
    """When the command suspends itself, the user's shell is waiting to see us stop."""
    stop = os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG)
    if stop and stop.si_status == signal.SIGTSTP:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
                os.kill(os.getpid(), signal.SIGTSTP)


def end_as(status: int) -> int:
    """Dies of the signal that the command died of, so that a shell's loop stops at Ctrl-C."""
    if status >= 0:
        return status
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Ours would overwrite the command's.
    with suppress(OSError):  # SIGKILL has no handler to reset.
        signal.signal(-status, signal.SIG_DFL)
    os.kill(os.getpid(), -status)
    return 128 - status  # A container's first process outlives its own signals.
