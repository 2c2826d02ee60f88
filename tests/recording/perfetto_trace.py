"""Reads a trace with Perfetto's own protobuf classes, and holds it to the rules of track events."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

_Event = schema.TrackEvent


class Slice(NamedTuple):
    path: tuple[str, ...]  # Its track's name, after those of the track's parents.
    name: str
    begin_ns: int
    end_ns: int
    details: dict


class PerfettoTrace:
    def __init__(self, path):
        trace = schema.Trace.FromString(Path(path).read_bytes())
        size = trace.ByteSize()
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == size, "some field is not in the schema"
        self.slices, self.counters = [], defaultdict(list)
        self._paths, self._names, self._keys = {}, {}, {}
        self._open, self._free_from = {}, defaultdict(int)
        for packet in trace.packet:
            assert packet.trusted_packet_sequence_id
            self._names |= {each.iid: each.name for each in packet.interned_data.event_names}
            self._keys |= {e.iid: e.name for e in packet.interned_data.debug_annotation_names}
            if packet.HasField("track_descriptor"):
                self._add_track(packet.track_descriptor)
            elif packet.HasField("track_event"):
                assert packet.sequence_flags == packet.SEQ_NEEDS_INCREMENTAL_STATE
                self._add_event(packet.timestamp, packet.track_event)
        assert not self._open

    def on(self, track):
        return sorted((s for s in self.slices if s.path[-1] == track), key=lambda s: s.begin_ns)

    def _add_track(self, track):
        assert track.uuid not in self._paths
        parents = self._paths[track.parent_uuid] if track.parent_uuid else ()
        name = track.name or f"{track.process.process_name} {track.process.pid}"
        self._paths[track.uuid] = (*parents, name)

    def _add_event(self, ns, event):
        track = event.track_uuid
        if event.type == _Event.TYPE_COUNTER:
            self.counters[self._paths[track]].append(event.counter_value)
        elif event.type == _Event.TYPE_SLICE_END:
            begun = self._open.pop(track)
            assert self._free_from[track] <= begun.begin_ns <= ns, "slices overlap"
            self._free_from[track] = ns
            self.slices.append(begun._replace(end_ns=ns))
        else:
            details = {
                self._keys[each.name_iid]: getattr(each, each.WhichOneof("value"))
                for each in event.debug_annotations
            }
            begun = Slice(self._paths[track], self._names[event.name_iid], ns, ns, details)
            if event.type == _Event.TYPE_INSTANT:
                self.slices.append(begun)
            else:
                assert self._open.setdefault(track, begun) is begun
