"""Runs probe.py under the hooks, and gathers what it finds."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import trio
from msgspec import Struct
from msgspec.structs import replace

from telemetry.cli.env import loadable_libraries
from telemetry.collector.peek import peek
from telemetry.config import Settings
from telemetry.events import Batch
from telemetry.inject.environment import V1_TOOLS, hook_variables

_PROBE = Path(__file__).with_name("probe.py")
_MAX_OUTPUT_BYTES = 1 << 20
# Each has a check of its own, and would hide the rest or set the GPU to work.
_LEFT_OUT = ("GPUTAP_ENABLED", "GPUTAP_COUNTERS", V1_TOOLS)


class Facts(Struct, frozen=True):
    done: bool = False
    stage: str = "its start"  # What it was about to do.
    library: str = ""  # Empty if none could be loaded.
    load_error: str = ""  # Of one that is there.
    version: int = 0
    status: int = 0  # Of the call that initialises the runtime.
    gpus: list[str] = []
    wrapped: bool = False  # Calls lead to the NVIDIA hook.
    cupti: str = ""
    cupti_fits: bool = False
    kfd_errno: int = 0
    ending: str = ""  # How it ended before it was done. Empty if it hung.
    batch: Batch | None = None  # Of the segment that a hook made.


def run_probe(arguments: Sequence[str], timeout_s: float, *, hooked: bool = True) -> Facts:
    """Its segment lies in a directory of its own, where no collector takes it for a workload."""
    with tempfile.TemporaryDirectory(prefix="gputap-doctor-", ignore_cleanup_errors=True) as name:
        environment = {key: value for key, value in os.environ.items() if key not in _LEFT_OUT}
        own = Settings(dir=name, level="light", segment_mib=1)
        variables = hook_variables(own, environment, loadable_libraries(Path(name)))
        environment |= variables if hooked else {"GPUTAP_ENABLED": "false"}
        return trio.run(_probe, arguments, environment, Path(name), timeout_s)


async def _probe(
    arguments: Sequence[str], environment: dict[str, str], directory: Path, timeout_s: float
) -> Facts:
    process = await trio.lowlevel.open_process(
        [sys.executable, "-I", "-S", _PROBE, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
    )
    assert process.stdout
    output, facts = b"", Facts()
    try:
        with trio.move_on_after(timeout_s):
            while not facts.done and len(output) < _MAX_OUTPUT_BYTES:
                if not (more := await process.stdout.receive_some()):
                    return replace(facts, ending=_ending(await process.wait()))
                output += more
                facts = _facts_in(output)
        batches = await peek(directory) if facts.done else []
        return replace(facts, batch=batches[0] if batches else None)
    finally:
        process.kill()
        with trio.move_on_after(1):  # One that is stuck in a driver cannot even be killed.
            await process.wait()


def _facts_in(output: bytes) -> Facts:
    facts: dict[str, object] = {}
    for line in output.splitlines():
        with suppress(ValueError, msgspec.DecodeError):  # A runtime may print too.
            facts |= msgspec.json.decode(line, type=dict)
    return msgspec.convert(facts, Facts)


def _ending(status: int) -> str:
    return (status < 0 and signal.strsignal(-status)) or f"exit status {status}"
