"""One trace, from the request to the manifest."""

import math
import time
from collections.abc import Callable
from contextlib import closing

import msgspec
from msgspec import Struct

from telemetry.collector.call import Call, EngagedError, Message, call_hook
from telemetry.collector.live import LiveProcess
from telemetry.collector.segment_file import SegmentFile
from telemetry.collector.thread_trace import protocol
from telemetry.collector.thread_trace.folder import Folder
from telemetry.collector.thread_trace.kernels import Kernel, choose_kernel, launched_kernels
from telemetry.collector.thread_trace.protocol import Says
from telemetry.collector.thread_trace.saving import CodeObject, NonsenseError, Saver, ShaderEngine
from telemetry.errors import GputapError
from telemetry.names import exportable, short_name

MANIFEST = "manifest.json"

_PREPARING_S = 30.0
_SAVING_S = 600.0
_MAX_TEXT_BYTES = 400
_ENDED = "the process ended before the trace was saved; trace a kernel while more work is to come"


class TraceError(GputapError):
    """A process cannot be traced, or its trace failed."""


class Parameters(Struct, frozen=True):
    cu: int
    simd_mask: int
    buffer_mib: int


class Manifest(Struct, frozen=True):
    pid: int
    executable: str
    kernel: str
    symbol: str
    grid: tuple[int, ...]
    workgroup: tuple[int, ...]
    gpu_id: str
    gpu_model: str
    parameters: Parameters
    buffer_filled: bool
    own_code_only: bool
    shader_engines: list[ShaderEngine]
    code_objects: list[CodeObject]


def find_kernel(process: LiveProcess, wanted: str) -> Kernel:
    """Raises GputapError unless the process has launched it, and can be traced."""
    if process.source != "hsa":
        raise TraceError(
            f"{process.pid} ({process.executable}) is not an AMD process, and only AMD's GPUs "
            "have thread trace; for kernel times, see 'gputap status'"
        )
    with closing(_open(process)) as segment:
        reading = segment.reader.read()
    if reading.level == "off":
        raise TraceError(
            f"{process.pid} is at level off, where launches are not seen; "
            f"run 'gputap level light {process.pid}' first"
        )
    kernels = launched_kernels(reading)
    if not kernels and reading.reason:
        raise TraceError(f"{process.pid} cannot be traced: {exportable(reading.reason)}")
    return choose_kernel(kernels, wanted)


def capture(
    process: LiveProcess,
    kernel: Kernel,
    parameters: Parameters,
    folder: Folder,
    timeout_s: float,
    on_armed: Callable[[], None],
) -> Manifest:
    """Waits `timeout_s` for a launch, and as long again for its end. Raises GputapError."""
    request = protocol.REQUEST.pack(
        protocol.VERSION, kernel.op, *msgspec.structs.astuple(parameters), math.ceil(timeout_s)
    )
    saver = Saver(folder, parameters.buffer_mib)
    try:
        with (
            closing(_open(process)) as segment,
            call_hook(process.segment, segment, request) as call,
        ):
            _expect(_hear(call, time.monotonic() + _PREPARING_S), Says.ARMED)
            on_armed()
            sizes = _await_launch(call, kernel, timeout_s)
            flags = _save(call, _await_end(call, kernel, timeout_s), saver)
    except EngagedError:
        raise TraceError(
            f"another trace of {process.pid} is under way; try again when it has ended"
        ) from None
    except TimeoutError:
        raise TraceError(
            f"{process.pid} does not answer; resume it if it is suspended, or restart it if it "
            "was started under an older gputap"
        ) from None
    except EOFError:
        raise TraceError(_ENDED) from None
    except NonsenseError:
        raise TraceError(
            f"{process.pid} sent something that is not a trace; restart it under this gputap"
        ) from None
    except OSError as error:
        raise _unreachable(process, error) from None
    manifest = Manifest(
        pid=process.pid,
        executable=process.executable,
        kernel=kernel.name,
        symbol=kernel.symbol,
        grid=sizes[:3],
        workgroup=sizes[3:],
        gpu_id=kernel.gpu_id,
        gpu_model=kernel.gpu_model,
        parameters=parameters,
        buffer_filled=bool(flags & protocol.BUFFER_FILLED),
        own_code_only=bool(flags & protocol.OWN_CODE_ONLY),
        shader_engines=list(saver.engines.values()),
        code_objects=saver.code_objects,
    )
    folder.append(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return manifest


def _open(process: LiveProcess) -> SegmentFile:
    """Never to be drained: its records are the collector's."""
    try:
        return SegmentFile(process.segment, "metrics")
    except OSError as error:
        raise _unreachable(process, error) from None


def _unreachable(process: LiveProcess, error: OSError) -> TraceError:
    if not process.segment.exists():
        return TraceError(_ENDED)
    return TraceError(
        f"cannot call {process.pid} through {process.segment.parent} ({error.strerror}); "
        "run this where that folder can be written to"
    )


def _text(message: Message) -> str:
    return exportable(message.body[:_MAX_TEXT_BYTES])


def _hear(call: Call, deadline: float) -> Message:
    message = call.receive(deadline)
    if message.kind == Says.FAILED:
        raise TraceError(_text(message))
    return message


def _expect(message: Message, kind: Says, size: int = 0) -> None:
    if message.kind != kind or len(message.body) != size:
        raise NonsenseError


def _await_launch(call: Call, kernel: Kernel, timeout_s: float) -> tuple[int, ...]:
    deadline = time.monotonic() + timeout_s
    obstacle = ""
    try:
        while (message := _hear(call, deadline)).kind == Says.PASSED_OVER:
            obstacle = _text(message)
    except TimeoutError:
        name, within = f"'{short_name(kernel.name)}'", f"within {timeout_s:g} s"
        raise TraceError(
            f"no launch of {name} could be traced {within}: {obstacle}"
            if obstacle
            else f"{name} was not launched on {kernel.gpu_id} {within}; "
            "give a longer --timeout, or name a kernel that is still in use"
        ) from None
    _expect(message, Says.LAUNCHED, protocol.LAUNCH.size)
    return protocol.LAUNCH.unpack(message.body)


def _await_end(call: Call, kernel: Kernel, timeout_s: float) -> Message:
    try:
        return _hear(call, time.monotonic() + timeout_s)
    except TimeoutError:
        raise TraceError(
            f"'{short_name(kernel.name)}' was launched but did not end within {timeout_s:g} s; "
            "give a longer --timeout, or see 'gputap status' if it may be hung"
        ) from None


def _save(call: Call, message: Message, saver: Saver) -> int:
    """Returns the trace's flags."""
    deadline = time.monotonic() + _SAVING_S
    while message.kind != Says.DONE:
        saver.take(message)
        message = _hear(call, min(deadline, time.monotonic() + _PREPARING_S))
    saver.finish_code_object()
    return message.number
