"""One process's tracks: how it was traced, its findings, and for each GPU, memory and queues."""

from collections.abc import Iterable, Mapping

from telemetry.events import Event, Launch, MemoryCall
from telemetry.exporters.flight_recorder import Moment, Unfinished
from telemetry.exporters.perfetto.packets import Details, Packets
from telemetry.findings import Finding, FindingKey, title_of

# Slices that overlap go on further tracks of the same name, which the viewer shows as one.
_MOST_LANES = 64
_TRACING, _FINDINGS, _GPUS = 0, 1, 2  # The order of a process's tracks.
_MEMORY, _CALLS, _UNFINISHED, _QUEUES = 0, 1, 2, 3  # And of a GPU's.

_STATES = {
    "aside": "not traced: the hook stands aside",
    "untimed": "launches are not timed, so none are shown",
    "no_kernels": "kernels are not seen",
}


class ProcessTracks:
    """Nothing that ended before `since_ns` is shown. `models` may still be filling."""

    def __init__(
        self, packets: Packets, root: int, since_ns: int, models: Mapping[str, str]
    ) -> None:
        self.launches = self.lost = 0
        self.is_sample = False
        self._packets, self._root, self._models = packets, root, models
        self._since_ns = self._until_ns = since_ns
        self._gpus: dict[str, int] = {}
        self._lanes: dict[tuple[int, str], list[list[int]]] = {}  # Each a track and its last end.
        self._counters: dict[tuple[str, str], int] = {}
        self._latest: Moment | None = None
        self._manner, self._manner_since_ns = "", since_ns
        self._findings: dict[tuple[FindingKey, int], Finding] = {}

    def add_events(self, events: Iterable[Event]) -> None:
        shown = [event for event in events if event.end_ns >= self._since_ns]
        for event in sorted(shown, key=lambda event: event.begin_ns):
            self._until_ns = max(self._until_ns, event.end_ns)
            if isinstance(event, Launch):
                self.launches += 1
                self.is_sample |= event.weight > 1
                track = f"Queue {event.queue}" if event.queue else "No queue"
                rank, (name, details) = _QUEUES + event.queue, _describe_launch(event)
            elif isinstance(event, MemoryCall):
                track, rank, (name, details) = "Host calls", _CALLS, _describe_memory_call(event)
            else:
                track, rank, name = "Host calls", _CALLS, f"{event.action} queue {event.queue}"
                details = {}
            where = (self._gpu(event.device_id), track, rank)
            self._slice(where, name, event.begin_ns, event.end_ns, details)

    def add_moment(self, moment: Moment) -> None:
        """In order. Of those before `since_ns`, give only the last."""
        time_ns, before, self._latest = max(moment.time_ns, self._since_ns), self._latest, moment
        self._until_ns = max(self._until_ns, time_ns)
        if not before or moment.memory != before.memory:
            self._show_memory(time_ns, moment)
        if not before:
            self._manner_since_ns = time_ns
        if (manner := _manner_of(moment)) != self._manner:
            self._end_manner(time_ns)
            self._manner = manner
        self.is_sample |= moment.level == "light" and moment.has_untimed
        if before and (lost := moment.lost - before.lost) > 0:
            self.lost += lost
            self.note(f"{lost:,} events were lost", time_ns, time_ns)
        holding = {(finding.key, finding.since_ns): finding for finding in moment.findings}
        for key in self._findings.keys() - holding.keys():
            self._show_finding(self._findings[key], time_ns)
        self._findings = holding

    def note(self, text: str, begin_ns: int, end_ns: int) -> None:
        self._slice((self._root, "Tracing", _TRACING), text, begin_ns, end_ns, {})

    def close(self, time_ns: int, unfinished: Iterable[Unfinished]) -> None:
        until_ns = max(self._until_ns, time_ns)
        self._end_manner(until_ns)
        if self._latest:
            self._show_memory(max(time_ns, self._since_ns), self._latest)
        for finding in self._findings.values():
            self._show_finding(finding, until_ns)
        for work in unfinished:
            where = (self._gpu(work.device_id), "Unfinished", _UNFINISHED)
            details = {"may be": "\n".join(work.suspects) or "anything"}
            since_ns = min(max(work.since_ns, self._since_ns), time_ns)
            self._slice(where, "a launch that has not ended", since_ns, time_ns, details)

    def _gpu(self, device_id: str) -> int:
        if device_id not in self._gpus:
            model = self._models.get(device_id)
            name = f"{model} ({device_id})" if model else device_id or "Host"
            rank = _GPUS if device_id else _GPUS + 1
            self._gpus[device_id] = self._packets.track(name, self._root, rank)
        return self._gpus[device_id]

    def _slice(
        self, where: tuple[int, str, int], name: str, begin_ns: int, end_ns: int, details: Details
    ) -> None:
        parent, track, rank = where
        lanes = self._lanes.setdefault((parent, track), [])
        lane = next((lane for lane in lanes if lane[1] <= begin_ns), None)
        if not lane and len(lanes) == _MOST_LANES:
            details = {**details, "duration, ns": end_ns - begin_ns}
            self._packets.instant(lanes[-1][0], name, begin_ns, details)
            return
        if not lane:
            lanes.append(lane := [self._packets.track(track, parent, rank), 0])
        lane[1] = end_ns
        self._packets.slice(lane[0], name, begin_ns, end_ns, details)

    def _show_memory(self, time_ns: int, moment: Moment) -> None:
        for device_id, kinds in moment.memory.items():
            for kind, live_bytes in kinds.items():
                if (device_id, kind) not in self._counters:
                    self._counters[device_id, kind] = self._packets.track(
                        f"{kind.capitalize()} memory, read each second",
                        self._gpu(device_id),
                        _MEMORY,
                        of_bytes=True,
                    )
                self._packets.counter(self._counters[device_id, kind], time_ns, live_bytes)

    def _end_manner(self, time_ns: int) -> None:
        if self._manner and time_ns > self._manner_since_ns:
            self.note(self._manner, self._manner_since_ns, time_ns)
        self._manner_since_ns = time_ns

    def _show_finding(self, finding: Finding, until_ns: int) -> None:
        details = {
            "finding": finding.sentence,
            "details": "\n".join(finding.details),
            "next step": finding.next_step,
            "severity": finding.severity,
            "GPU": finding.device_id,
        }
        since_ns = min(max(finding.since_ns, self._since_ns), until_ns)
        given = {key: value for key, value in details.items() if value}
        where = (self._root, "Findings", _FINDINGS)
        self._slice(where, title_of(finding.kind), since_ns, until_ns, given)


def _manner_of(moment: Moment) -> str:
    if moment.level == "off" and moment.state != "aside":
        return "not traced: level off"
    if moment.state in _STATES:
        return _STATES[moment.state]
    if moment.level == "light":
        return "level light: launches are only a sample, so a gap need not be idle time"
    return "level full"


def _describe_launch(launch: Launch) -> tuple[str, Details]:
    details: dict[str, str | int] = {}
    if launch.weight > 1:
        details["stands for launches"] = launch.weight
    if launch.dispatch_ns:
        details["queued for, ns"] = launch.begin_ns - launch.dispatch_ns
    if launch.upper_bound:
        details["shared GPU"] = "its time may include another process's"
    if launch.size and launch.kind != "graph":
        details["blocks" if launch.kind == "kernel" else "bytes"] = launch.size
    if launch.block_size:
        details["block size"] = launch.block_size
    is_plain = launch.kind in ("kernel", "fill")
    return launch.name if is_plain else f"{launch.kind} {launch.name}", details


def _describe_memory_call(call: MemoryCall) -> tuple[str, Details]:
    details: dict[str, str | int] = {"bytes": call.bytes} if call.bytes else {}
    if call.error:
        details["error"] = call.error
    return f"{call.action} {call.kind} memory{' (failed)' if call.error else ''}", details
