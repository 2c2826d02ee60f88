"""The synthetic jobs that `gputap demo` plays. Each module here is one, and has:

    TITLE      What the summary calls it.
    play(gpu)  The job. It runs in a process of its own, under the collector.
    SETTINGS   Optional: what it needs changed to show its problem in a few seconds.
    RANKS      Optional: how many processes play it, each on its own GPU, with RANK set.

A module whose name begins with an underscore is shared by others.
"""

import os
from importlib import import_module
from types import ModuleType

from telemetry.errors import SettingsError

DEFAULT = "training"


def names() -> list[str]:
    modules = (file[:-3] for file in os.listdir(__path__[0]) if file.endswith(".py"))
    return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))


def load(name: str) -> ModuleType:
    """Raises SettingsError. A finding's kind may be given as it is spelt, with underscores."""
    if name.replace("_", "-") not in names():
        raise SettingsError(f"there is no scenario {name!r}; try one of {', '.join(names())}")
    return import_module(f"{__name__}.{name.replace('-', '_')}")
