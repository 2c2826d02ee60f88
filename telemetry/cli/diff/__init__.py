"""`gputap diff`: what changed between two recordings."""

import io
import math
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from telemetry.cli.diff.view import render_comparison
from telemetry.cli.display.progress import batches_with_progress
from telemetry.cli.display.terminal import Page
from telemetry.errors import GputapError, RecordingError, SettingsError
from telemetry.exporters.recording.comparison import Comparison, compare
from telemetry.exporters.recording.profile import Profile
from telemetry.exporters.recording.reader import Recording, open_recording
from telemetry.names import printable

# Errors end with 2, as they do for diff(1).
_REGRESSION = 1
_FAILURES = ("slower", "new", "gone")


class _Run(NamedTuple):
    recording: Recording
    profile: Profile


def main(arguments: Namespace) -> int:
    threshold, fail_on = _threshold(arguments.threshold), arguments.fail_on.split(",")
    if not set(fail_on) <= set(_FAILURES):
        raise SettingsError(f"--fail-on takes some of {','.join(_FAILURES)}, with commas between")
    with open_recording(arguments.before) as first, open_recording(arguments.after) as second:
        before, after = _read(first), _read(second)
    rows = compare(before.profile, after.profile, threshold)
    failed = any(row.verdict in fail_on for row in rows)
    notes = [printable(note.encode(errors="replace")) for note in _notes(before, after)]
    comparison = Comparison(1, threshold, failed, notes, rows)
    output = sys.stdout or io.StringIO()
    try:
        if arguments.json:
            print(msgspec.json.format(msgspec.json.encode(comparison)).decode(), file=output)
        else:
            render_comparison(Page(output), comparison, first.name, second.name)
        output.flush()
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        sys.stdout = None  # Or Python would fail again as it exits.
        raise GputapError(f"cannot write the comparison ({error.strerror})") from None
    return _REGRESSION if failed else 0


def _threshold(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise SettingsError(f"--threshold is {text[:40]!r}, but must be a percentage, such as 10")
    return percent / 100


def _read(recording: Recording) -> _Run:
    profile = Profile(batches_with_progress(recording))
    # A build must not pass for lack of anything to compare.
    if not (profile.work and profile.durations):
        raise RecordingError(
            f"{recording.name} has no timed kernel or graph, so there is nothing to compare; "
            "see what the summary of its run said"
        )
    return _Run(recording, profile)


def _notes(before: _Run, after: _Run) -> Iterator[str]:
    for recording, _ in (before, after):
        if recording.cut:
            yield f"{recording.cut}."
        elif recording.end and (status := recording.end.exit_status):
            how = f"exit status {status}" if status > 0 else f"signal {-status}"
            yield f"The program of {recording.name} ended with {how}."
    old, new = before.profile, after.profile
    if old.models != new.models:
        yield f"The GPUs differ: {_listed(old.models)}, and then {_listed(new.models)}."
    if ("full" in old.levels) != ("full" in new.levels):
        yield "Only one run was at level full, which may time short kernels differently."


def _listed(models: set[str]) -> str:
    return " and ".join(sorted(models))
