"""Writes a recording from a thread of its own, so that a slow disk holds nothing up."""

import logging
import os
import queue
import socket
import stat
import threading
import time
from collections import Counter

from msgspec.structs import replace

from telemetry.events import Batch
from telemetry.exporters.recording.claim import claim
from telemetry.exporters.recording.encoder import Encoder, opening
from telemetry.exporters.recording.frames import End, Start, encode
from telemetry.native_hook.tape import RECORD_BYTES, Tape

# A cause of loss that only a recording's batches have.
NOT_RECORDED = "not_recorded"

_MAX_WAITING_BYTES = 192 << 20
_BYTES_PER_NAME, _BYTES_PER_BATCH = 150, 8192  # Roughly, of totals that wait.
# The command may need the disk more than we do. We leave this much, or a twentieth of a small one.
_RESERVE_BYTES = 256 << 20
_STALLED_S = 10.0

_log = logging.getLogger("gputap")


class Recorder:
    """Raises SettingsError if `name` cannot be had. Any later trouble is only logged."""

    def __init__(self, name: str, title: str, release: str, most_bytes: int = 1 << 63) -> None:
        self.name = name
        self._most_bytes = most_bytes
        self.events = self.missed = self.size = 0
        self.is_whole = False
        self._waiting: queue.SimpleQueue[tuple[Batch, Tape, int] | End] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0  # One thread writes each.
        self._missed: Counter[str] = Counter()
        self._has_stopped = False
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        try:
            self._file = claim(name)
            self._write(opening(Start(title, socket.gethostname(), time.time_ns(), release)))
        except OSError as error:
            self._stop(error.strerror)
        else:
            self._writer.start()

    def add(self, batch: Batch, tape: Tape) -> None:
        if self._has_stopped:
            return
        instance_id, room = batch.process.instance_id, _MAX_WAITING_BYTES - self._backlog
        missed, names = tape.missed, sum(len(device.kernels) for device in batch.devices)
        if len(tape.records) > room:
            missed, tape = missed + len(tape.records) // RECORD_BYTES, replace(tape, records=b"")
        self.missed += missed
        self._missed[instance_id] += missed
        in_all = self._missed.pop(instance_id) if batch.ended else self._missed[instance_id]
        if room < -_MAX_WAITING_BYTES:
            self._stop("the disk cannot keep up")
        elif room > 0 or batch.ended:  # Totals can be skipped, since later ones supersede them.
            lost = batch.lost | {NOT_RECORDED: in_all} if in_all else batch.lost
            size = len(tape.records) + _BYTES_PER_BATCH + _BYTES_PER_NAME * names
            self._bytes_in += size
            self._waiting.put((replace(batch, events=[], events_before=0, lost=lost), tape, size))

    def finish(self, exit_status: int) -> None:
        """Blocks while the rest is written, but not for a disk that has stopped answering."""
        self._waiting.put(End(time.time_ns(), exit_status))
        while self._writer.is_alive() and not self._has_stopped:
            size = self.size
            self._writer.join(_STALLED_S)
            if self._writer.is_alive() and self.size == size:
                self._stop("the disk does not answer")

    @property
    def _backlog(self) -> int:
        return self._bytes_in - self._bytes_out

    def _write_all(self) -> None:
        encoder = Encoder()
        try:
            with open(self._file, "wb", buffering=0):  # Some filesystems fail only at the close.
                while not isinstance(item := self._waiting.get(), End):
                    batch, tape, size = item
                    for frame in encoder.frames(batch, tape):
                        self._write(frame)
                    self.events += len(tape.records) // RECORD_BYTES
                    self._bytes_out += size
                if self._has_stopped:
                    return
                self._write(encode(item))
                if self._was_removed():
                    raise OSError(0, "it was removed or replaced")
            self.is_whole = True
        except OSError as error:
            self._stop(error.strerror)
        except Exception as error:
            self._stop(f"a bug in gputap: {error!r}")

    def _write(self, data: bytes) -> None:
        disk = os.fstatvfs(self._file)
        reserve = min(_RESERVE_BYTES, disk.f_blocks * disk.f_frsize // 20)
        if self._is_regular() and reserve and disk.f_bavail * disk.f_frsize - len(data) < reserve:
            raise OSError(0, "the disk is nearly full")
        if self.size + len(data) > self._most_bytes:
            raise OSError(0, f"it is at {self._most_bytes >> 20} MiB; --record FILE has no limit")
        left = memoryview(data)
        while left:
            left = left[os.write(self._file, left) :]
        self.size += len(data)

    def _is_regular(self) -> bool:
        return stat.S_ISREG(os.fstat(self._file).st_mode)

    def _was_removed(self) -> bool:
        return self._is_regular() and os.fstat(self._file).st_nlink == 0

    def _stop(self, reason: str | None) -> None:
        if not self._has_stopped:
            self._has_stopped = True
            _log.warning("stopped recording to %s (%s)", self.name, reason)
