"""Publishes the official SDK's current span as OpenTelemetry's thread context (OTEP 4947)."""

import asyncio
import atexit
import ctypes
import logging
import struct
import sys
import threading
from collections.abc import Callable
from contextvars import Context, ContextVar, Token
from pathlib import Path
from typing import Any

from opentelemetry import context as otel
from opentelemetry.context.contextvars_context import ContextVarsRuntimeContext
from opentelemetry.trace import get_current_span

from gputap._interpreter import describe

# By its path, since the application may have a `telemetry` of its own.
_LIBRARY = Path(__file__).parent.parent / "telemetry/native_hook/lib/libgputap_publisher.so"
# The trace's id in halves, the span's, "valid", the trace's flags, and no attributes.
_LAYOUT = struct.Struct(">QQQBBxx")
_HALF = 2**64 - 1


class _Record(bytes):
    """The native code knows our variable's value by this type."""

    __slots__ = ()


_record: ContextVar[_Record | None] = ContextVar("gputap_thread_context", default=None)
_started = threading.Lock()
_publish: Callable[[bytes | None], None]


class Instrumentor:
    """What `opentelemetry-instrument` finds through our entry point."""

    def instrument(self, **_options: object) -> None:
        start()


def start() -> None:
    global _publish
    if not _started.acquire(blocking=False):
        return
    try:
        interpreter = describe(_Record)
        # PyDLL keeps the interpreter's lock, which a busy thread would be slow to hand back.
        library = ctypes.PyDLL(str(_LIBRARY))
    except (OSError, LookupError, AttributeError) as error:
        logging.getLogger("gputap").warning(
            "GPU work will not be linked to spans (%s); "
            "install the latest gputap with pip, on CPython",
            error,
        )
        return
    library.gputap_publish.restype = None
    _publish = library.gputap_publish
    library.gputap_follow(ctypes.byref(interpreter))
    atexit.register(library.gputap_stop_following)
    _follow_attachments()
    _follow_asyncio()
    _set(otel.get_current())


def _set(context: otel.Context) -> None:
    record = None
    try:
        span = get_current_span(context).get_span_context()
        if span.is_valid:
            trace_id = span.trace_id
            fields = trace_id >> 64, trace_id & _HALF, span.span_id, 1, span.trace_flags
            record = _Record(_LAYOUT.pack(*fields))
    except Exception:  # Whatever was attached, attaching it must work as it would without us.
        pass
    _record.set(record)
    _publish(record)
    if record and "trio" in sys.modules:
        _follow_trio(sys.modules["trio"])


def _follow_attachments() -> None:
    runtime: Any = ContextVarsRuntimeContext
    plain_attach, plain_detach = runtime.attach, runtime.detach

    def attach(self: ContextVarsRuntimeContext, context: otel.Context) -> object:
        token = plain_attach(self, context)
        _set(context)
        return token

    def detach(self: ContextVarsRuntimeContext, token: Token[otel.Context]) -> None:
        plain_detach(self, token)
        _set(self.get_current())

    runtime.attach, runtime.detach = attach, detach


def _follow_asyncio() -> None:
    handle: Any = asyncio.Handle
    plain_run = handle._run

    def _run(self: Any) -> None:
        inner = self._context.get(_record) if type(self._context) is Context else None
        if inner is not _record.get():
            _publish(inner)
        try:
            plain_run(self)
        finally:
            _publish(_record.get())

    handle._run = _run


class _TrioInstrument:
    def before_task_step(self, task: Any) -> None:
        _publish(task.context.get(_record))

    def after_task_step(self, task: Any) -> None:
        _publish(_record.get())


_TRIO_INSTRUMENT = _TrioInstrument()


def _follow_trio(trio: Any) -> None:
    """Until one of its tasks attaches a span, they all have the same."""
    try:
        # Many programs import trio and never run it, and an exception would cost them microseconds.
        if getattr(trio.lowlevel, "in_trio_run", lambda: True)():
            trio.lowlevel.add_instrument(_TRIO_INSTRUMENT)
    except (RuntimeError, AttributeError):  # An older trio is not running, or it is being imported.
        pass
