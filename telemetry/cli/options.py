"""The settings, as the commands need them."""

import os
from argparse import Namespace
from pathlib import Path

from telemetry.collector.directory import unusable
from telemetry.config import DEFAULT_DIR, Settings, load_settings, values
from telemetry.errors import SettingsError

# The other commands have no use for OTEL_* variables, and so no reason to warn of them.
_EXPORTING = ("run", "demo", "collect")


def settings_from(arguments: Namespace) -> Settings:
    names = ("level", "spans", "counters", "listen")
    flags = {name: getattr(arguments, name, None) for name in names}
    environment = dict(os.environ)
    if arguments.name not in _EXPORTING:
        environment = {k: v for k, v in environment.items() if not k.startswith("OTEL_")}
    return load_settings(flags, environment, arguments.config)


def directory_of(settings: Settings) -> Path:
    return Path(settings.dir or DEFAULT_DIR).absolute()


def readable_directory_of(settings: Settings) -> Path:
    """For commands that only look into it. Raises DirectoryError."""
    directory = directory_of(settings)
    try:
        os.scandir(directory).close()
    except OSError as error:
        # The default is made by the first process traced.
        if settings.dir or not isinstance(error, FileNotFoundError):
            raise unusable(directory, error) from None
    return directory


def seconds_from(flag: str, text: str, *, least_s: float = 0.1, most_s: float = 86_400) -> float:
    """`text` is like 500ms, 10s, 2m or 1h; a bare number is seconds. Raises SettingsError."""
    try:
        return values.duration(least_s, most_s)(text)
    except values.BadValueError as error:
        raise SettingsError(f"{flag} {error}") from None
