"""Keeps an `--output` from replacing what cannot be made again."""

import os
from contextlib import suppress
from pathlib import Path

from telemetry.errors import SettingsError
from telemetry.exporters.recording.frames import MAGIC


def spare_inputs(output: Path, config: str | None) -> None:
    """Raises SettingsError if `output` is any recording, or the file of settings."""
    if what := _precious(output, config or os.environ.get("GPUTAP_CONFIG")):
        raise SettingsError(
            f"{output} is {what}, so it is not replaced; give --output another file"
        )


def _precious(path: Path, config: str | None) -> str | None:
    with suppress(OSError):
        if not path.is_file():
            return None
        with path.open("rb") as old:
            if old.read(len(MAGIC)) == MAGIC:
                return "a recording"
        if config and path.samefile(config):
            return "the file of settings"
    return None
