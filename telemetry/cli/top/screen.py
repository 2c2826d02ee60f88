"""The terminal: taking it over, drawing on it, its keys, and giving it back as it was."""

import os
import re
import select
import signal
import termios
import tty
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, TextIO

import trio
from rich.text import Text

from telemetry.cli.top.lines import Painter

# The alternate screen, no cursor, and no wrapping, lest a character be wider than we think.
_TAKE, _GIVE_BACK = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[2J", "\x1b[?7h\x1b[?25h\x1b[?1049l"
_USUAL_SIZE = 80, 24
_INPUT = 0

_KEY = re.compile(rb"\x1b[\[O][0-9;]*.|.", re.DOTALL)
_KEYS = {
    **dict.fromkeys((b"q", b"Q"), "quit"),
    **dict.fromkeys((b"\x1b[A", b"\x1bOA", b"k"), "up"),
    **dict.fromkeys((b"\x1b[B", b"\x1bOB", b"j"), "down"),
    b"\x1b[5~": "page up",
    b"\x1b[6~": "page down",
}


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._painter = Painter(stream, styled=True)
        self._modes: list[Any] | None = None  # As they were before we took it.
        self._shown: list[str] | None = None  # None while the terminal is not ours.

    def close(self) -> None:
        """Gives the terminal back. The next frame would take it again."""
        modes, self._modes = self._modes, None
        if self._shown is not None:
            self._shown = None
            with suppress(OSError, termios.error):  # It may have gone.
                self._write(_GIVE_BACK)
                if modes:
                    termios.tcsetattr(_INPUT, termios.TCSANOW, modes)

    def refresh(self) -> None:
        """After a stop or a resize, what is on it cannot be known."""
        self._shown = None if self._shown is None else []

    def suspend(self) -> None:
        """Returns when the shell continues us."""
        self.close()
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)

    def size(self) -> tuple[int, int]:
        columns, rows = os.get_terminal_size(self._stream.fileno())
        return (columns, rows) if columns and rows else _USUAL_SIZE

    def show(self, frame: Sequence[Text]) -> None:
        """Only the lines that have changed are sent."""
        if self._is_in_background():
            return
        if not self._shown:
            self._take()
        before, self._shown = self._shown or [], [self._painter.paint(line) for line in frame]
        self._write(
            "".join(
                f"\x1b[{row + 1}H\x1b[2K{line}"
                for row, line in enumerate(self._shown)
                if before[row : row + 1] != [line]
            )
        )

    async def keys(self) -> AsyncIterator[str]:
        while os.isatty(_INPUT):
            await trio.lowlevel.wait_readable(_INPUT)
            if self._is_in_background():
                await trio.sleep(1)
                continue
            for key in _KEY.findall(_typed()):
                if key in _KEYS:
                    yield _KEYS[key]

    def _take(self) -> None:
        with suppress(termios.error):  # There may be no keyboard.
            self._modes = self._modes or termios.tcgetattr(_INPUT)
            tty.setcbreak(_INPUT, termios.TCSANOW)
        self._write(_TAKE)

    def _is_in_background(self) -> bool:
        """There the terminal is the shell's."""
        with suppress(OSError):
            return os.tcgetpgrp(self._stream.fileno()) != os.getpgrp()
        return False

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


def _typed() -> bytes:
    """The shell may have read it while we were stopped. A terminal that has hung up quits."""
    if not select.select([_INPUT], [], [], 0)[0]:
        return b""
    return os.read(_INPUT, 1024) or b"q"
