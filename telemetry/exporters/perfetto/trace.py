"""A trace of the flight recorder's histories, or of a recording's batches."""

from collections.abc import Iterable
from typing import BinaryIO

from msgspec.structs import replace

from telemetry.events import Batch, Process
from telemetry.exporters.flight_recorder import History, moment_of, unfinished_in
from telemetry.exporters.perfetto.packets import Packets
from telemetry.exporters.perfetto.tracks import ProcessTracks

DEFAULT_LAST_S = 10.0


class Trace:
    def __init__(self, file: BinaryIO) -> None:
        self.processes = self.launches = self.lost = 0
        self.is_sample = False
        self.shortest_ns: int | None = None  # If some process's older events were overwritten.
        self._packets = Packets(file)
        self._pids: set[int] = set()

    def add_history(self, history: History, last_s: float) -> None:
        """Raises ValueError or LookupError if no collector would have made it."""
        first_end_ns, last_end_ns = history.tape.first_and_last_end_ns()
        # Of one that has ended or is stuck, what matters is the last work that it did.
        is_over = last_end_ns and (history.ended or history.unfinished)
        until_ns = last_end_ns if is_over else max(history.time_ns, last_end_ns)
        since_ns = max(until_ns - round(last_s * 1e9), history.process.started_ns)
        tracks = self._open(history.process, since_ns, history.models)
        if history.tape.missed and first_end_ns > since_ns:
            tracks.note("these events are no longer kept", since_ns, first_end_ns)
            kept_ns = until_ns - first_end_ns
            self.shortest_ns = min(kept_ns, self.shortest_ns or kept_ns)
        earlier = sum(moment.time_ns <= since_ns for moment in history.moments)
        for moment in history.moments[max(0, earlier - 1) :]:
            tracks.add_moment(moment)
        for part in history.tape.parts():
            tracks.add_events(part.events(history.shared))
        tracks.close(history.time_ns, history.unfinished)
        self._count(tracks)

    def add_batches(self, batches: Iterable[Batch]) -> None:
        running: dict[str, tuple[ProcessTracks, dict[str, str]]] = {}
        latest: dict[str, Batch] = {}

        def close(instance_id: str) -> None:
            (tracks, _), last = running.pop(instance_id), latest.pop(instance_id)
            tracks.close(last.time_ns, unfinished_in(last))
            self._count(tracks)

        for batch in batches:
            instance_id = batch.process.instance_id
            if instance_id not in running:
                models: dict[str, str] = {}
                running[instance_id] = self._open(batch.process, 0, models), models
            tracks, models = running[instance_id]
            models |= {device.id: device.model for device in batch.devices}
            tracks.add_moment(moment_of(batch))
            tracks.add_events(batch.events)
            latest[instance_id] = replace(batch, events=[])
            if batch.ended:
                close(instance_id)
        for instance_id in list(running):
            close(instance_id)

    def _open(self, process: Process, since_ns: int, models: dict[str, str]) -> ProcessTracks:
        resource = process.resource
        rank = f" rank {resource['gputap.rank']}" if "gputap.rank" in resource else ""
        pod = f" in {resource['k8s.pod.name']}" if "k8s.pod.name" in resource else ""
        name = f"{process.executable}{rank}{pod}"
        # Containers reuse PIDs, and the viewer would take two with the same for one process.
        if process.pid in self._pids or not 0 < process.pid < 2**31:
            root = self._packets.track(f"{name} {process.pid}")
        else:
            root = self._packets.process_track(process.pid, name)
        self._pids.add(process.pid)
        return ProcessTracks(self._packets, root, since_ns, models)

    def _count(self, tracks: ProcessTracks) -> None:
        self.processes += 1
        self.launches += tracks.launches
        self.lost += tracks.lost
        self.is_sample |= tracks.is_sample
