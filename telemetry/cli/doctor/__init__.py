"""`gputap doctor`: checks what tracing and export need, and says how to fix each."""

import io
import os
import sys
import textwrap
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial

from telemetry.cli.display.terminal import Page, safe
from telemetry.cli.doctor.amd import check_amd
from telemetry.cli.doctor.check import Check, Outcome
from telemetry.cli.doctor.directory import check_collector, check_directory
from telemetry.cli.doctor.endpoints import check_endpoints
from telemetry.cli.doctor.hooks import check_hooks
from telemetry.cli.doctor.nvidia import check_nvidia
from telemetry.cli.doctor.settings import read_settings
from telemetry.cli.options import directory_of, seconds_from
from telemetry.config import Settings
from telemetry.errors import GputapError
from telemetry.wording import plural

_STYLES: dict[Outcome, str] = {"ok": "green", "note": "dim", "warn": "yellow", "FAIL": "bold red"}
# For what follows a check's own timeout: ending its child, and saying where it hung.
_GRACE_S = 5.0


class _Section:
    """Its checks run in a thread that can be abandoned, since any file or driver may hang."""

    def __init__(self, title: str, check: Callable[[], list[Check]]) -> None:
        self.title = title
        self._checks = [Check("FAIL", "The check did not finish.", "try a longer --timeout.")]
        self._thread = threading.Thread(target=self._run, args=[check], daemon=True)
        self._thread.start()

    def checks(self, deadline: float) -> list[Check]:
        self._thread.join(max(deadline - time.monotonic(), 0))
        return self._checks

    def _run(self, check: Callable[[], list[Check]]) -> None:
        try:
            self._checks = check()
        except GputapError as error:
            self._checks = [Check("FAIL", f"{error}.")]
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            self._checks = [Check("FAIL", f"The check could not run: {where}{error.strerror}.")]


def main(arguments: Namespace) -> int:
    timeout_s = seconds_from("--timeout", arguments.timeout, least_s=1, most_s=600)
    settings, on_settings = read_settings(arguments.config)
    is_read = settings is not None
    settings = settings or _bare_settings()
    directory, deadline = directory_of(settings), time.monotonic() + timeout_s + _GRACE_S
    sections = [
        _Section("Settings", lambda: on_settings),
        _Section("Directory", partial(check_directory, directory, settings)),
        _Section("Collector", partial(check_collector, directory)),
        _Section("Hooks", partial(check_hooks, timeout_s)),
        _Section("NVIDIA", partial(check_nvidia, settings, timeout_s)),
        _Section("AMD", partial(check_amd, timeout_s)),
        _Section("Export", partial(check_endpoints, settings if is_read else None, timeout_s)),
    ]
    page, outcomes = Page(sys.stdout or io.StringIO()), []
    for section in sections:
        page.line((section.title, "bold"))
        for check in section.checks(deadline):
            _render(page, check)
            outcomes.append(check.outcome)
    page.line()
    page.line((_conclusion(outcomes), "bold"))
    return int("FAIL" in outcomes)


def _bare_settings() -> Settings:
    return Settings(dir=os.environ.get("GPUTAP_DIR") or None)


def _render(page: Page, check: Check) -> None:
    label, style = f"  {check.outcome:6}", _STYLES[check.outcome]
    fix = f"Fix: {check.fix}" if check.fix and check.outcome in ("warn", "FAIL") else check.fix
    for text, text_style in ((check.text, ""), (fix, "cyan")):
        room = page.width - len(label)
        for line in textwrap.wrap(safe(text), room, break_long_words=False, break_on_hyphens=False):
            page.line((label, style), (line, text_style))
            label = " " * len(label)


def _conclusion(outcomes: list[Outcome]) -> str:
    counts = ((outcomes.count("FAIL"), "failure"), (outcomes.count("warn"), "warning"))
    found = " and ".join(plural(count, noun) for count, noun in counts if count)
    return f"{found}." if found else "No problems found."
