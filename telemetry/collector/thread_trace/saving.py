"""Turns the hook's messages into files. Names and sizes are decided here, never by the hook."""

from msgspec import Struct

from telemetry.collector.call import Message
from telemetry.collector.thread_trace import protocol
from telemetry.collector.thread_trace.elf import ImageCheck
from telemetry.collector.thread_trace.folder import Folder
from telemetry.collector.thread_trace.protocol import Says
from telemetry.names import exportable

_MAX_ENGINES = 64
_MAX_CODE_BYTES = 8 << 30
_ENGINE_HEADER_BYTES = 64  # aqlprofile may put a few before what the GPU wrote.


class NonsenseError(Exception):
    """No hook of ours would have sent this."""


class ShaderEngine(Struct):
    id: int
    file: str
    bytes: int


class CodeObject(Struct):
    id: int
    address: int
    size: int
    uri: str
    file: str | None  # None if its bytes could no longer be had.


class Saver:
    """The files are named as rocprofv3 names its own."""

    def __init__(self, folder: Folder, buffer_mib: int) -> None:
        self.engines: dict[int, ShaderEngine] = {}
        self.code_objects: list[CodeObject] = []
        self._folder = folder
        self._engine_bytes_left = (buffer_mib << 20) + _MAX_ENGINES * _ENGINE_HEADER_BYTES
        self._code_bytes_left = _MAX_CODE_BYTES
        self._image_start = 0
        self._check: ImageCheck | None = None

    def take(self, message: Message) -> None:
        """Raises NonsenseError, and SettingsError if a file cannot be written."""
        if message.kind == Says.ENGINE:
            self._add_to_engine(message)
        elif message.kind == Says.CODE_OBJECT:
            self._begin_code_object(message)
        elif self.code_objects and message.number == self.code_objects[-1].id:
            self._add_to_code_object(self.code_objects[-1], message)
        else:
            raise NonsenseError

    def finish_code_object(self) -> None:
        if self.code_objects and (name := self.code_objects[-1].file):
            if self._check and self._check.passed:
                self._folder.close(name)
            else:
                self._folder.remove(name)
                self.code_objects[-1].file = None
        self._check = None

    def _add_to_engine(self, message: Message) -> None:
        _, number, body = message
        self._engine_bytes_left -= len(body)
        if number >= _MAX_ENGINES or self._engine_bytes_left < 0:
            raise NonsenseError
        name = f"gputap_shader_engine_{number}_1.att"
        self._folder.append(name, body)
        self.engines.setdefault(number, ShaderEngine(number, name, 0)).bytes += len(body)

    def _begin_code_object(self, message: Message) -> None:
        _, number, body = message
        last_id = self.code_objects[-1].id if self.code_objects else 0
        fixed = protocol.CODE_OBJECT
        if not last_id < number <= protocol.MAX_CODE_OBJECTS or len(body) < fixed.size:
            raise NonsenseError
        self.finish_code_object()
        address, size, self._image_start = fixed.unpack_from(body)
        uri = exportable(body[fixed.size :])
        self.code_objects.append(CodeObject(number, address, size, uri, None))

    def _add_to_code_object(self, code: CodeObject, message: Message) -> None:
        self._code_bytes_left -= len(message.body)
        if self._code_bytes_left < 0:
            raise NonsenseError
        if message.kind == Says.ELF and not self._check:
            code.file = f"gputap_code_object_id_{code.id}.out"
            self._folder.append(code.file, message.body)
        elif message.kind == Says.IMAGE and code.file:
            file = self._folder.file(code.file)
            self._check = self._check or ImageCheck(file, self._image_start)
            self._check.compare(file, message.body)
        elif message.kind == Says.UNLOADED:
            self._check = None
        else:
            raise NonsenseError
