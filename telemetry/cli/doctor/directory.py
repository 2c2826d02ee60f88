"""Checks the segment directory, its collector and the spool, and leaves nothing behind."""

import errno
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from telemetry.cli.display.wording import describe_delivery
from telemetry.cli.doctor.check import Check
from telemetry.collector.live import live_processes
from telemetry.collector.station import STATUS_REQUEST, ask, whose
from telemetry.config import DEFAULT_DIR, Settings
from telemetry.exporters.status import DirectoryStatus
from telemetry.wording import plural, size

# These follow native_hook/core/room.c, and a test holds them to it.
_DEFAULT_SEGMENT_MIB = 8
_LEAST_SEGMENT_BYTES, _LEAST_ROOM_BYTES = 256 << 10, 288 << 10

_ENLARGE = "enlarge its filesystem (in Docker, --shm-size), or set GPUTAP_DIR to another tmpfs."


def check_directory(directory: Path, settings: Settings) -> list[Check]:
    is_to_be_made = directory == Path(DEFAULT_DIR) and not os.path.lexists(directory)
    existing = directory.parent if is_to_be_made else directory
    try:
        os.scandir(existing).close()
        _try_writing(existing, directory / str(os.geteuid()))
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        fix = "make it or mount it" if is_missing else "make it writable for this user"
        text = f"{directory} cannot be used: {error.strerror}."
        return [Check("FAIL", text, f"{fix}, or set GPUTAP_DIR to another directory.")]
    state = "will be made by the first traced process" if is_to_be_made else "is writable"
    checks = [Check("ok", f"{directory} {state}."), _check_room(directory, existing, settings)]
    if (kind := _filesystem_of(existing)) not in ("tmpfs", "ramfs", None):
        checks.append(
            Check(
                "warn",
                f"It is on {kind}, not tmpfs, so the kernel keeps writing segments back.",
                "set GPUTAP_DIR to a directory on tmpfs; in Kubernetes, use 'medium: Memory'.",
            )
        )
    return checks


def check_spool(spool: Path) -> Check:
    """It takes no lock, which would stop a collector that starts meanwhile."""
    from telemetry.exporters.otlp.backlog.spool_folder import own_folder_in  # Slow to import.

    try:
        _try_writing(spool if os.path.lexists(spool) else spool.parent, own_folder_in(spool))
    except OSError as error:
        text = f"No spool can be kept in {spool}: {error.strerror}."
        return Check("FAIL", text, "set spool_dir to a writable directory.")
    return Check("ok", f"Spans can wait in {spool}.")


def _try_writing(folder: Path, own: Path) -> None:
    """In this user's `own` folder; or if that is still to be made, in the `folder` above it."""
    if os.path.lexists(own):
        if own.is_symlink() or own.stat().st_uid != os.geteuid():
            raise PermissionError(errno.EPERM, f"{own} is not this user's own folder")
        folder = own
    tempfile.TemporaryFile(dir=folder).close()


def _check_room(directory: Path, existing: Path, settings: Settings) -> Check:
    wanted = (settings.segment_mib or _DEFAULT_SEGMENT_MIB) << 20
    space = os.statvfs(existing)
    if not space.f_blocks:
        return Check("ok", "Its filesystem has no limit on size.")
    room, rule = space.f_bavail * space.f_frsize, ""
    if not _is_own_filesystem(existing):
        share = space.f_blocks * space.f_frsize // 8
        room = min(max(share - _taken(directory), 0), room // 2)
        rule = ", since they take an eighth of a shared filesystem at most"
    left = f"{size(room)} is left for segments"
    if room < _LEAST_ROOM_BYTES:
        return Check("FAIL", f"No new process can be traced: {left}{rule}.", _ENLARGE)
    if (shrunk := max(room // 4, _LEAST_SEGMENT_BYTES)) < wanted:
        outcome = f"The next gets {size(shrunk)} of {size(wanted)}, and may lose events at full."
        return Check("warn", f"Only {left}{rule}. {outcome}", _ENLARGE)
    return Check("ok", f"{left}, and a process takes {size(wanted)}.")


def _taken(directory: Path) -> int:
    """By the living. A hook that is short of room reclaims what the dead have left."""
    taken = 0
    for process in live_processes(directory):
        with suppress(OSError):
            taken += process.segment.stat().st_size
    return taken


def _is_own_filesystem(folder: Path) -> bool:
    status = folder.stat()
    shared = [os.stat(path).st_dev for path in ("/dev/shm", "/tmp") if os.path.exists(path)]
    root_number = 1 if _filesystem_of(folder) == "tmpfs" else 2
    return status.st_ino <= root_number and status.st_dev not in shared


def _filesystem_of(folder: Path) -> str | None:
    path, kind, longest = folder.resolve(), None, -1
    with suppress(OSError):
        for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).splitlines():
            _, point, its_kind, *_ = line.split(" ")
            # Of mounts on one point, the last is on top.
            if path.is_relative_to(point.replace(r"\040", " ")) and len(point) >= longest:
                kind, longest = its_kind, len(point)
    return kind


def check_collector(directory: Path) -> list[Check]:
    try:
        if (answer := ask(directory, STATUS_REQUEST)) is None:
            hint = "'gputap run' brings its own. For other programs, start 'gputap collect'."
            return [Check("note", "No collector is running here.", hint)]
        status = msgspec.json.decode(answer, type=DirectoryStatus)
    except (TimeoutError, ValueError, msgspec.DecodeError, RecursionError):
        fix = "continue it if it is suspended, or restart it."
        return [Check("FAIL", "There is a collector, but it does not answer.", fix)]
    following = plural(len(status.processes), "process") + whose(directory)
    checks = [Check("ok", f"Collector {status.collector_pid} answers, and follows {following}.")]
    if status.listen:
        checks.append(Check("ok", f"It serves {status.listen}/metrics."))
    if export := status.export:
        text = f"It has {describe_delivery(export, so_far=True)}."
        fix = "run 'gputap doctor' with the collector's own settings."
        checks.append(Check("FAIL", text, fix) if export.last_error else Check("ok", text))
    return checks
