"""`gputap thread-trace`: save an AMD thread trace of one launch in a running process."""

import io
import os
import signal
import sys
import time
from argparse import Namespace
from pathlib import Path

from telemetry.cli.display.terminal import Page, safe
from telemetry.cli.options import readable_directory_of, seconds_from, settings_from
from telemetry.collector.live import choose, live_processes
from telemetry.collector.thread_trace import protocol
from telemetry.collector.thread_trace.capture import (
    MANIFEST,
    Manifest,
    Parameters,
    capture,
    find_kernel,
)
from telemetry.collector.thread_trace.folder import empty_folder
from telemetry.errors import SettingsError
from telemetry.names import short_name
from telemetry.wording import plural, size

_DEFAULT_CU = 1
_DEFAULT_BUFFER_MIB = 128
_DEFAULT_TIMEOUT = "30s"
_NAME_WIDTH = 50


def main(arguments: Namespace) -> int:
    parameters = _parameters(arguments)
    timeout = _DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout
    timeout_s = seconds_from("--timeout", timeout)
    if not arguments.kernel:
        raise SettingsError("--kernel is empty; give a kernel's name, or a part of it")
    if arguments.output == "":
        raise SettingsError("--output is empty; give a new or empty directory")
    segments = readable_directory_of(settings_from(arguments))
    process = choose(live_processes(segments), arguments.pid, segments)
    kernel = find_kernel(process, safe(arguments.kernel))
    output = arguments.output or f"thread-trace-{process.pid}-{time.strftime('%Y%m%d-%H%M%S')}"

    def say_waiting() -> None:
        name = short_name(kernel.name, _NAME_WIDTH)
        Page(sys.stderr or io.StringIO()).line(f"Waiting for a launch of {name} on {kernel.gpu_id}")

    # So that neither a socket nor half a trace is left behind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    with empty_folder(Path(output)) as folder:
        manifest = capture(process, kernel, parameters, folder, timeout_s, say_waiting)
    _render(Page(sys.stdout or io.StringIO()), manifest, safe(os.fspath(output)))
    return 0


def _parameters(arguments: Namespace) -> Parameters:
    buffers = protocol.MIN_BUFFER_MIB, protocol.MAX_BUFFER_MIB
    all_simds = protocol.ALL_SIMDS
    return Parameters(
        cu=_number("--cu", arguments.cu, _DEFAULT_CU, 0, protocol.MAX_CU),
        simd_mask=_number("--simd-mask", arguments.simd_mask, all_simds, 1, all_simds),
        buffer_mib=_number("--buffer-mib", arguments.buffer_mib, _DEFAULT_BUFFER_MIB, *buffers),
    )


def _number(flag: str, text: str | None, default: int, least: int, most: int) -> int:
    """Decimal, or with 0x or 0b before it."""
    try:
        value = default if text is None else int(text, 0)
    except ValueError:
        value = least - 1
    if not least <= value <= most:
        raise SettingsError(f"{flag} is {text!r:.40}; give a whole number from {least} to {most}")
    return value


def _render(page: Page, manifest: Manifest, output: str) -> None:
    name = short_name(manifest.kernel, _NAME_WIDTH)
    page.line("Saved a thread trace of ", (name, "bold"), " in ", (output, "bold"))
    traced = size(sum(engine.bytes for engine in manifest.shader_engines))
    saved = sum(1 for code in manifest.code_objects if code.file)
    page.note(
        f"{traced} from {plural(len(manifest.shader_engines), 'shader engine')}, "
        f"{plural(saved, 'code object')}, and {MANIFEST}"
    )
    if manifest.buffer_filled:
        page.note(
            "The buffer filled, so the trace is incomplete; "
            f"give --buffer-mib more than {manifest.parameters.buffer_mib}, or trace fewer SIMDs.",
            "yellow",
        )
    if manifest.own_code_only:
        page.note("The queue had room to mark only the kernel's own code object.", "yellow")
    if missing := len(manifest.code_objects) - saved:
        page.note(
            f"{plural(missing, 'code object')} could not be saved, since the program had freed or "
            f"changed the bytes; {MANIFEST} says where each came from.",
            "yellow",
        )
