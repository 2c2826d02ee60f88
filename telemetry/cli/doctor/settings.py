"""Checks the settings, as `run` and `collect` would read them."""

import logging
import os
from collections.abc import Iterator
from logging.handlers import BufferingHandler

from telemetry.cli.doctor.check import Check
from telemetry.collector.levels import exceeds
from telemetry.config import Settings, load_settings, values
from telemetry.config.keys import GENERAL
from telemetry.errors import SettingsError

_VARIABLES = ["CONFIG", "HSA_INTERCEPT", *(key.upper() for key in GENERAL)]


def read_settings(file: str | None) -> tuple[Settings | None, list[Check]]:
    """None if they are wrong."""
    log, warnings = logging.getLogger("gputap"), BufferingHandler(capacity=1 << 16)
    log.addHandler(warnings)
    log.propagate = False
    try:
        settings = load_settings({}, os.environ, file)
    except SettingsError as error:
        return None, [_from_message(Check("FAIL", str(error)))]
    finally:
        log.removeHandler(warnings)
        log.propagate = True
    checks = [_from_message(Check("warn", each.getMessage())) for each in warnings.buffer]
    checks += [*_misspelt(), *_mistakes(settings)]
    source = file or os.environ.get("GPUTAP_CONFIG")
    read = f"Read from {source} and the variables" if source else "Read from the variables"
    return settings, checks or [Check("ok", f"{read}; the level is {settings.level or 'light'}.")]


def _from_message(check: Check) -> Check:
    """Our messages are a cause, and after a semicolon a remedy."""
    cause, _, remedy = check.text.partition("; ")
    return check._replace(text=f"{cause}.", fix=remedy and remedy + "." * (remedy[-1] != "?"))


def _misspelt() -> Iterator[Check]:
    """Only near misses, since Kubernetes gives a service named gputap variables of its own."""
    for name in sorted(os.environ):
        key = name.removeprefix("GPUTAP_")
        is_unknown = key not in (name, *_VARIABLES) and not key.startswith(("PORT", "SERVICE_"))
        if is_unknown and (nearest := values.nearest(key, _VARIABLES)):
            yield Check("warn", f"{name} is not a setting.", f"did you mean GPUTAP_{nearest}?")


def _mistakes(settings: Settings) -> Iterator[Check]:
    if settings.enabled is False:
        yield Check("warn", "Nothing is traced, since 'enabled' is false.", "unset GPUTAP_ENABLED.")
    elif settings.level == "off":
        yield Check("note", "The level is off, so no work is seen until 'gputap level' raises it.")
    if exceeds(settings.level, settings.max_level):
        yield Check(
            "FAIL",
            f"level is {settings.level}, but max_level is {settings.max_level}.",
            "lower the one or raise the other.",
        )
