"""The timeline as the page's `data.js` reads it. Times are nanoseconds from its beginning."""

import sys
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from telemetry.exporters.report.launches import COLUMNS, Lane
from telemetry.exporters.report.memory import MemoryHistory
from telemetry.exporters.report.timeline import LaneKey, Timeline, Track

_KINDS = ("kernel", "graph", "copy", "fill")


def pack(timeline: Timeline, write: Callable[[bytes], None]) -> dict[str, Any]:
    """Gives the launches to `write`, in the order of the tracks and lanes that it returns."""
    tracks = sorted(timeline.tracks.values(), key=_place_of_track)
    origin = min(
        [track.process.started_ns for track in tracks]
        + [lane.earliest() for track in tracks for lane in track.lanes.values()],
        default=0,
    )
    return {"columns": COLUMNS, "tracks": [_track(track, origin, write) for track in tracks]}


def _place_of_track(track: Track) -> tuple[float, int, str, bool, str]:
    process, rank = track.process, track.process.resource.get("gputap.rank")
    place = rank if isinstance(rank, int) else float("inf")
    return place, process.started_ns, process.instance_id, not track.gpu, track.gpu


def _place_of_lane(key: LaneKey) -> tuple[int, bool, int, str]:
    kind, which = key
    place = which if isinstance(which, int) else which != "host_to_device"
    return _KINDS.index(kind), which is None, place, str(which)


def _track(track: Track, origin: int, write: Callable[[bytes], None]) -> dict[str, Any]:
    keys = sorted(track.lanes, key=_place_of_lane)
    return {
        "process": track.process.instance_id,
        "gpu": track.gpu,
        "model": track.model,
        "started": track.process.started_ns - origin,
        "begin": track.begin_ns - origin,
        "end": track.end_ns - origin,
        "steps": [replace(step, end=step.end - origin) for step in track.activity.steps],
        "unfinished": track.unfinished_ns,
        "suspects": track.suspects,
        "suspectsComplete": track.suspects_complete,
        "lanes": [_lane(key, track.lanes[key], origin, write) for key in keys],
        "memory": {kind: _memory(history, origin) for kind, history in track.memory.items()},
    }


def _lane(key: LaneKey, lane: Lane, origin: int, write: Callable[[bytes], None]) -> dict[str, Any]:
    """A column is the lowest byte of every number, then the next, for as many as it needs."""
    widths = []
    for column in lane.columns(origin):
        widths.append((max(column, default=0).bit_length() + 7) // 8)
        if sys.byteorder == "big":
            column.byteswap()
        data = column.tobytes()
        for place in range(widths[-1]):
            write(data[place :: column.itemsize])
    folds = sorted(lane.folds.values(), key=lambda fold: fold.begin)
    return {
        "kind": key[0],
        "which": key[1],
        "count": lane.kept,
        "widths": widths,
        "folds": [
            replace(each, begin=each.begin - origin, end=each.end - origin) for each in folds
        ],
    }


def _memory(history: MemoryHistory, origin: int) -> dict[str, Any]:
    return {
        "points": [replace(point, time=point.time - origin) for point in history.points()],
        "exactUntil": history.exact_until_ns - origin,
        "capacity": history.capacity,
        "failures": [(time - origin, size) for time, size in history.failures],
    }
