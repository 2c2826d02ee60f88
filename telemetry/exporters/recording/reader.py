"""Reads a recording from start to end, in bounded memory. The file is untrusted."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from telemetry.errors import RecordingError
from telemetry.events import Batch
from telemetry.exporters.recording import frames
from telemetry.exporters.recording.frames import End, Frame, Start, Step, TooLargeError, Words
from telemetry.exporters.recording.replay import Replay

_MAX_HELD_BYTES = 512 << 20
# Of the brackets and commas in one frame. Decoded, a value takes some 90 bytes for each.
_MAX_MARKS = 4 << 20
_FRAME = msgspec.json.Decoder(Frame)
_REMEDY = "make one with 'gputap run --record FILE'"


@contextmanager
def open_recording(name: str | os.PathLike[str]) -> Iterator["Recording"]:
    """Raises RecordingError, as does reading on."""
    try:
        file = open(name, "rb")  # noqa: SIM115 (errors of the caller's block are not the file's)
    except OSError as error:
        raise RecordingError(f"cannot read {name} ({error.strerror}); {_REMEDY}") from None
    with file:
        yield Recording(file, os.fspath(name))


class Recording:
    """Read it once, by `batches`. Only then are `end` and `cut` known."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        self.size = os.fstat(file.fileno()).st_size  # These two are for showing progress.
        self.position = 0
        self.end: End | None = None
        self.cut = ""  # A sentence for the user, if it is not whole.
        self._file = file
        self._replays: dict[int, Replay] = {}
        self._held_bytes = 0
        with self._refusing():
            self._check_first_line()
            first = self._next_frame()
        if not (first and isinstance(first[0], Start)):
            raise RecordingError(f"{name} was cut short before it held anything; record it again")
        self.start: Start = first[0]

    def batches(self) -> Iterator[Batch]:
        """Every process's, in the order written. Their events are all that were timed.

        One with very many events comes in parts, which have the same totals and `time_ns`.
        """
        with self._refusing():
            for replay, step, records in self._steps():
                batch = replay.batch(frames.expand_records(records))
                yield replace(batch, ended=False) if step.has_more else batch

    def _steps(self) -> Iterator[tuple[Replay, Step, bytes]]:
        while found := self._next_frame():
            frame, records = found
            if isinstance(frame, End):
                self.end = frame
                return
            if not isinstance(frame, Words | Step):
                raise ValueError("a second start")
            replay = self._replays.setdefault(frame.process, Replay())
            self._held_bytes += replay.take(frame)
            if self._held_bytes > _MAX_HELD_BYTES:
                raise TooLargeError
            if isinstance(frame, Step):
                yield replay, frame, records
                if replay.has_ended and not frame.has_more:
                    self._held_bytes -= self._replays.pop(frame.process).held_bytes
        self.cut = self.cut or f"{self.name} was cut short, or is still being written"

    def _check_first_line(self) -> None:
        line = self._file.readline(len(frames.MAGIC) + 10)
        self.position = len(line)
        version = line.removeprefix(frames.MAGIC).removesuffix(b"\n")
        if not (line.startswith(frames.MAGIC) and version.isdigit()):
            what = "is not a gputap recording" if line else "is empty"
            raise RecordingError(f"{self.name} {what}; {_REMEDY}")
        if int(version) != frames.VERSION:
            raise RecordingError(
                f"{self.name} has recording format {int(version)}, but this release reads "
                f"{frames.VERSION}; upgrade gputap"
            )

    def _next_frame(self) -> tuple[Frame, bytes] | None:
        """None at a cut. A crash can leave anything there, so damage is one too."""
        heading = self._file.read(frames.HEADING.size)
        if len(heading) < frames.HEADING.size:
            return None
        json_bytes, record_bytes, checksum = frames.HEADING.unpack(heading)
        is_plausible = json_bytes > 0 and max(json_bytes, record_bytes) <= frames.MAX_JSON_BYTES
        body = self._file.read(json_bytes + record_bytes) if is_plausible else b""
        if is_plausible and len(body) < json_bytes + record_bytes:
            return None
        if not is_plausible or zlib.crc32(body) != checksum:
            self.cut = f"{self.name} is damaged from byte {self.position:,} on"
            return None
        self.position += len(heading) + len(body)
        text = frames.expand(body[:json_bytes], frames.MAX_JSON_BYTES)
        if len(text) > _MAX_MARKS and sum(map(text.count, b",[{")) > _MAX_MARKS:
            raise TooLargeError
        return _FRAME.decode(text), body[json_bytes:]

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except TooLargeError:
            raise RecordingError(
                f"{self.name} expands to more than any recording does, so it is not read; {_REMEDY}"
            ) from None
        except OSError as error:
            raise RecordingError(f"cannot read {self.name} ({error.strerror})") from None
        except (
            *(ValueError, LookupError, AttributeError, RecursionError),
            *(msgspec.MsgspecError, zlib.error),
        ):
            raise RecordingError(
                f"{self.name} holds something that this release does not understand; "
                "upgrade gputap to the release that recorded it"
            ) from None
