"""Gathers the timeline from batches, by process and GPU."""

from msgspec.structs import replace

from telemetry.events import (
    COMPUTE,
    OTHER,
    Batch,
    Launch,
    MemoryCall,
    MemoryKind,
    Process,
    WorkKind,
)
from telemetry.exporters.report.activity import Activity
from telemetry.exporters.report.launches import MOST_LAUNCHES, Lane, Lanes
from telemetry.exporters.report.memory import MemoryHistory

MOST_TRACKS = 512
_MOST_QUEUES, _MOST_NAMES = 16, 10_000

# A queue's number, or a copy's direction; None for all that came too late for a lane of their own.
LaneKey = tuple[WorkKind, int | str | None]


class Track:
    """One process on one GPU; or, with no `gpu`, its memory and copies on the host."""

    def __init__(self, process: Process, gpu: str, before: Batch | None, begin_ns: int) -> None:
        self.process, self.gpu, self.model = process, gpu, ""
        self.begin_ns = self.end_ns = begin_ns
        self.activity = Activity(before)
        self.lanes: dict[LaneKey, Lane] = {}
        self.memory: dict[MemoryKind, MemoryHistory] = {}
        self.unfinished_ns = 0  # These three: what stood still when it was last seen.
        self.suspects: tuple[str, ...] = ()
        self.suspects_complete = False

    def memory_of(self, kind: MemoryKind) -> MemoryHistory:
        return self.memory.get(kind) or self.memory.setdefault(kind, MemoryHistory())


class Names:
    """Numbers for the page to refer to them by."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[WorkKind, str], int] = {}

    def number_of(self, kind: WorkKind, name: str) -> int:
        return self.numbers.setdefault((kind, name), len(self.numbers))

    def number_if_room(self, kind: WorkKind, name: str) -> int:
        return self.number_of(kind, name if len(self.numbers) < _MOST_NAMES else OTHER)


class Timeline:
    def __init__(self, most_launches: int = MOST_LAUNCHES) -> None:
        self.tracks: dict[tuple[str, str], Track] = {}
        self.names = Names()
        self.is_full = False  # Some process has no track.
        self._lanes = Lanes(most_launches)
        self._before: dict[str, tuple[Batch, int]] = {}

    def add(self, batch: Batch) -> None:
        """Raises struct.error for a time that no clock gives."""
        instance_id = batch.process.instance_id
        before, begin_ns = self._before.pop(instance_id, (None, batch.process.started_ns))
        end_ns = batch.time_ns
        if batch.ended:  # The batch comes when that is noticed.
            end_ns = min(end_ns, batch.until_ns)
        end_ns = max(end_ns, begin_ns)
        tracks: dict[str, Track] = {}
        for device in batch.devices:
            key = instance_id, device.id
            if key not in self.tracks and len(self.tracks) == MOST_TRACKS:
                self.is_full = True
                continue
            if key not in self.tracks:
                self.tracks[key] = Track(batch.process, device.id, before, begin_ns)
            track = tracks[device.id] = self.tracks[key]
            if not (before and before.time_ns == batch.time_ns):  # Or it is a further part.
                track.activity.add(batch, device, end_ns)
            track.model, track.end_ns, track.suspects = device.model, end_ns, device.oldest_suspects
            track.unfinished_ns = device.oldest_age_ns if device.oldest_suspects else 0
            track.suspects_complete = device.oldest_suspects_complete
        self._add_events(batch, tracks)
        for track in tracks.values():
            if len(track.activity.steps) > 1:
                track.activity.move_back(_late_launches(batch, track))
        for device in batch.devices:
            for kind, memory in device.memory.items() if device.id in tracks else ():
                tracks[device.id].memory_of(kind).add_totals(memory, end_ns)
        if not batch.ended:
            self._before[instance_id] = replace(batch, events=[], devices=[]), end_ns

    def _add_events(self, batch: Batch, tracks: dict[str, Track]) -> None:
        numbers = self.names.numbers
        sampled: set[tuple[str, WorkKind]] = set()
        for event in batch.events:
            if not (track := tracks.get(event.device_id)):
                continue
            if type(event) is Launch:
                kind = event.kind
                key = kind, event.queue if kind in COMPUTE else event.name
                lane = track.lanes.get(key) or self._lane_for(track, key)
                if (name := numbers.get((kind, event.name))) is None:
                    name = self.names.number_if_room(kind, event.name)
                lane.add(event, name)
                if event.weight > 1:
                    sampled.add((event.device_id, kind))
            elif type(event) is MemoryCall:
                track.memory_of(event.kind).add_call(event)
        for gpu, kind in sampled:
            if tracks[gpu].activity.steps:
                tracks[gpu].activity.note_a_sample(of_copies=kind not in COMPUTE)
        self._lanes.make_room_after(len(batch.events))

    def _lane_for(self, track: Track, key: LaneKey) -> Lane:
        if sum(kind == key[0] for kind, _ in track.lanes) >= _MOST_QUEUES:
            key = key[0], None
        if key not in track.lanes:
            track.lanes[key] = self._lanes.open()
        return track.lanes[key]


def _late_launches(batch: Batch, track: Track) -> list[Launch]:
    since = track.activity.steps[-2].end
    early = (each for each in batch.events if each.begin_ns < since and type(each) is Launch)
    return [each for each in early if each.device_id == track.gpu and each.kind in COMPUTE]
