"""The traces that findings trigger, in the folder that `dump_dir` names."""

import logging
import os
import re
import time
from contextlib import suppress
from pathlib import Path

import trio

from telemetry import faults
from telemetry.config import Settings
from telemetry.errors import SettingsError
from telemetry.events import Batch
from telemetry.exporters.finding_changes import FindingChanges
from telemetry.exporters.flight_recorder import FlightRecorder, History
from telemetry.exporters.perfetto.trace import DEFAULT_LAST_S, Trace
from telemetry.findings import FindingKind
from telemetry.greediest import oldest_of_greediest

_MOST_FILES, _MOST_BYTES = 32, 256 << 20
_MOST_WAITING = 16
# A finding that comes and goes must not push every other trace out of the folder.
_QUIET_S = 600
_OURS = re.compile(r"gputap-\d{8}T\d{6}Z-[a-z_]+-\d+-[0-9a-f]{8}\.pftrace")

_log = logging.getLogger("gputap")


class DumpFolder:
    """Raises SettingsError if the folder cannot be written."""

    def __init__(self, settings: Settings, recorder: FlightRecorder) -> None:
        folder = settings.dump_dir or ""
        self._folder = Path(folder).absolute()
        self._recorder = recorder
        self._patience_s = settings.shutdown_timeout_s
        self._changes = FindingChanges()
        self._quiet_until: dict[str, dict[FindingKind, float]] = {}
        self._waiting: dict[str, History] = {}  # These two: by the file's name.
        self._tenants: dict[str, str] = {}
        self._news, self._is_closed = trio.Event(), False
        self._writing = trio.CancelScope()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not os.access(self._folder, os.W_OK | os.X_OK):
                raise PermissionError(0, "it cannot be written")
        except OSError as error:
            raise SettingsError(
                f"cannot keep traces in {folder} ({error.strerror}); set dump_dir to another folder"
            ) from None

    def add(self, batch: Batch) -> None:
        """After the flight recorder has had it."""
        instance_id, now = batch.process.instance_id, trio.current_time()
        quiet_until = self._quiet_until.setdefault(instance_id, {})
        if batch.ended:
            del self._quiet_until[instance_id]
        kinds = [
            finding.kind
            for finding, holds in self._changes.add(batch)
            if holds and finding.severity != "INFO" and now >= quiet_until.get(finding.kind, now)
        ]
        if not kinds:
            return
        quiet_until |= dict.fromkeys(kinds, now + _QUIET_S)
        when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        name = f"gputap-{when}-{kinds[0]}-{batch.process.pid}-{instance_id[:8]}.pftrace"
        for history in self._recorder.histories(lambda each: each.instance_id == instance_id):
            self._waiting[name] = history
            self._news.set()
        if len(self._waiting) > _MOST_WAITING:
            held = {name: (each.process.tenant, 1) for name, each in self._waiting.items()}
            del self._waiting[name := oldest_of_greediest(held)]
            _log.warning("%s is not written: too many traces are waiting", name)

    async def run(self) -> None:
        """Until `close`, and then for as long as its patience lasts."""
        with self._writing:
            while self._waiting or not self._is_closed:
                if not self._waiting:
                    await self._news.wait()
                    self._news = trio.Event()
                    continue
                history = self._waiting.pop(name := next(iter(self._waiting)))
                with faults.guard("writing a trace to dump_dir"):
                    await trio.to_thread.run_sync(
                        self._write, name, history, abandon_on_cancel=True
                    )

    def close(self) -> None:
        self._is_closed = True
        self._news.set()
        self._writing.relative_deadline = self._patience_s

    def _write(self, name: str, history: History) -> None:
        path = self._folder / name
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            # It may be another user's process, so the trace is for the collector's user alone.
            with open(path, "xb", opener=lambda at, flags: os.open(at, flags, 0o600)) as file:
                Trace(file).add_history(history, DEFAULT_LAST_S)
            self._tenants[name] = history.process.tenant
            self._make_room()
        except OSError as error:
            _log.warning("cannot write %s (%s)", path, error.strerror)
            with suppress(OSError):
                path.unlink()
        else:
            _log.warning("the last seconds of PID %d are in %s", history.process.pid, path)

    def _make_room(self) -> None:
        """Other collectors' traces, earlier or beside us, count as one tenant's."""
        sizes = {}
        for name in sorted(filter(_OURS.fullmatch, os.listdir(self._folder))):
            with suppress(OSError):
                sizes[name] = (self._folder / name).lstat().st_size
        while len(sizes) > _MOST_FILES or sum(sizes.values()) > _MOST_BYTES:
            least = _MOST_BYTES // _MOST_FILES  # Each weighs by the bound that it presses more.
            held = {name: (self._tenants.get(name, ""), max(sizes[name], least)) for name in sizes}
            del sizes[name := oldest_of_greediest(held)]
            with suppress(OSError):
                (self._folder / name).unlink()
        self._tenants = {name: each for name, each in self._tenants.items() if name in sizes}
