"""The file that `--summary` names."""

import logging
import os
from pathlib import Path

import msgspec

from telemetry.errors import SettingsError
from telemetry.exporters.summary import Summary


def check_writable(name: str) -> None:
    """Before the command runs, since finding out afterwards may cost hours."""
    path = Path(name)
    try:
        if not path.exists():
            path.touch()
            path.resolve().unlink()
        elif path.is_dir() or not os.access(path, os.W_OK):
            path.open("a").close()  # For the reason; opening a pipe in passing would end it.
    except OSError as error:
        raise SettingsError(
            f"cannot write the summary to {name} ({error.strerror}); give --summary another file"
        ) from None


def write_summary(name: str, summary: Summary) -> None:
    """A failure is only reported: the exit status is the command's."""
    try:
        Path(name).write_bytes(msgspec.json.format(msgspec.json.encode(summary)) + b"\n")
    except OSError as error:
        logging.getLogger("gputap").error(
            "cannot write the summary to %s (%s)", name, error.strerror
        )
