"""A real terminal for a command: a pty, and an emulator that shows what a user would see."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

import pyte


class Terminal:
    def __init__(self, command, env, columns=80, rows=24):
        self.screen = pyte.Screen(columns, rows)
        self.received = b""
        self._stream = pyte.ByteStream(self.screen)
        self._ours, self._theirs = os.openpty()
        self.resize(columns, rows)
        self.first_modes = self.modes()
        plain = {k: v for k, v in env.items() if k not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            env={"LC_ALL": "C.UTF-8"} | plain | {"TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs),
        )

    def close(self):
        os.close(self._ours)  # Which hangs up on whatever it still runs.
        os.close(self._theirs)
        self.process.kill()
        self.process.wait()

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self._theirs)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def read(self):
        while select.select([self._ours], [], [], 0.05)[0]:
            self.received += (data := os.read(self._ours, 1 << 16))
            self._stream.feed(data.replace(b"\x1b[2m", b"\x1b[90m"))  # It has grey, but no faint.

    def until(self, wanted, timeout=60):
        """`wanted` is text on the screen, or a test of the screen's text. Returns the latter."""
        deadline = time.monotonic() + timeout
        while True:
            self.read()
            if wanted(text := self.text) if callable(wanted) else wanted in (text := self.text):
                return text
            assert time.monotonic() < deadline, f"no {wanted!r} in\n{text}"

    def wait(self):
        self.until(lambda _: self.process.poll() is not None)
        self.read()
        return self.process.returncode
